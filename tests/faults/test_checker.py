"""The checker passes the board as it is, and fails it when a guard is taken away.

The same actors work in this process, one step at a time, while the clock jumps; so each run is the same.
"""

import itertools
import math
import random
from contextlib import closing

import pytest
from sqlalchemy import event

from claimboard.board.basics.settings import Settings
from claimboard.board.calls import idempotency
from claimboard.board.core import budget
from claimboard.board.core.lifecycle import Cause
from claimboard.board.delegation import replying, threads
from claimboard.board.loop import approvals, claims, leases
from claimboard.board.runners import turn_leases
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.board.storage.tables.tasks import STATUSES
from claimboard.board.timers import terms
from claimboard.board.timers.backstops import BACKSTOPS
from claimboard.board.timers.timelines import SWEPT
from tests.faults import checker
from tests.faults.actors import SETTINGS, Crew
from tests.faults.history import Command, History
from tests.support.workspace import Clock, Workspace

ROUNDS = 6
STEPS_PER_ROUND = 200
BEAT_SECONDS = 0.5


def findings(board, clock):
    """What the checker says after each round, once every deadline has passed."""
    dice, history, workspace = random.Random(1), History(), Workspace(board)
    crew = Crew(workspace, history, lambda member: member.call, lambda: random.Random(dice.random()))

    def fire_timers(tx):
        for timeline in (*SWEPT, *BACKSTOPS):
            for subject in tx.all(timeline.overdue_subjects, before=tx.now):
                timeline.settle(tx, subject.id)

    def serve(seconds):
        for _ in range(math.ceil(seconds / BEAT_SECONDS)):
            clock.advance(min(seconds, BEAT_SECONDS))
            workspace.apply(terms.beat)

    def stay_away(seconds):
        history.outages.append((clock.now, clock.now + seconds))
        clock.advance(seconds)
        workspace.apply(fire_timers)
        workspace.apply(terms.beat)

    weights = [actor.PATIENCE**-0.5 for actor in crew.actors]
    for _ in range(ROUNDS):
        for actor in dice.choices(crew.actors, weights, k=STEPS_PER_ROUND):
            serve(2 if dice.random() < 0.02 else 0.01)
            actor.step()
            if dice.random() < 0.01:
                stay_away(5)
        for _ in range(5):
            serve(6)
            workspace.apply(fire_timers)
        yield checker.violations(history, workspace.apply(checker.Record))


@pytest.fixture
def own_board(tmp_path):
    def skip_fsync(sqlite, _):
        sqlite.execute("PRAGMA synchronous=OFF")

    clock = Clock()
    with closing(Board(Settings(data_dir=tmp_path, database_url=None, **SETTINGS), clock)) as board:
        event.listen(board.database.engine, "connect", skip_fsync)
        migrate(board.database)
        yield board, clock


def drop_index(board, name):
    with board.transaction(None) as tx:
        tx.run(f"DROP INDEX {name}")


def acknowledge_without_committing(patch, board):
    commit, count = board._commit, itertools.count()

    def sometimes(tx):
        is_progress = tx.value("SELECT type FROM events ORDER BY id DESC LIMIT 1") == "run.progressed"
        tx.run("ROLLBACK") if is_progress and next(count) % 50 == 0 else commit(tx)

    patch(board, "_commit", sometimes)


def ignore_idempotency_keys(patch, board):
    patch(idempotency, "once", lambda tx, operation, args: operation.rule(tx, args))


def grant_a_task_that_is_held(patch, board):
    drop_index(board, "one_live_run_per_task")
    for cause in Cause:
        patch(cause, "sources", STATUSES)
    patch(claims, "_start_named", lambda tx, task, args, by_runner: claims._claim(tx, task, by_runner))


def ignore_the_holders_deadline(patch, board):
    patch(leases, "named_run", lambda tx, args: tx.get(leases.Run, args.run_id))


def ignore_the_lease_token(patch, board):
    patch(leases, "has_token", lambda run, token: True)


def accept_a_second_reply(patch, board):
    drop_index(board, "one_message_each_way")
    patch(replying, "_require_open", lambda tx, thread, result: setattr(thread, "closed_at", None))


def keep_an_approval_after_use(patch, board):
    close, grant = approvals.close, approvals.grant
    patch(approvals, "close", lambda tx, task, state, *run: state == "lapsed" and close(tx, task, state))
    patch(approvals, "grant", lambda tx, task, *step: approvals.standing(tx, task) or grant(tx, task, *step))


def ignore_the_budget(patch, board):
    patch(budget, "left", lambda tree: tree.budget)


def let_no_thread_time_out(patch, board):
    patch(threads, "expire_if_due", lambda *_: False)


def count_time_away(patch, board):
    patch(terms, "_make_up_for_absence", lambda *_: None)


def notice_no_absence(patch, board):
    patch(terms, "BEATS_UNTIL_MISSED", 1000)


def mark_no_step(patch, board):
    patch(approvals, "mark_begun", lambda *_: None)


def test_the_board_as_it_is_passes(own_board):
    assert list(findings(*own_board)) == [{}] * ROUNDS


@pytest.mark.parametrize(
    ("remove_guard", "check"),
    [
        (acknowledge_without_committing, "no_acknowledged_write_is_lost"),
        (ignore_idempotency_keys, "no_acknowledged_write_is_lost"),
        (grant_a_task_that_is_held, "no_task_has_two_live_runs"),
        (ignore_the_holders_deadline, "no_write_comes_from_a_lapsed_lease"),
        (ignore_the_lease_token, "no_write_comes_from_a_lapsed_lease"),
        (accept_a_second_reply, "every_thread_closes_once"),
        (keep_an_approval_after_use, "no_approval_is_used_twice"),
        (ignore_the_budget, "no_budget_is_overspent"),
        (let_no_thread_time_out, "nothing_is_left_stuck"),
        (count_time_away, "no_write_comes_from_a_lapsed_lease"),
        (notice_no_absence, "every_outage_is_made_up_for"),
        (mark_no_step, "no_step_is_handed_out_twice_unmarked"),
    ],
)
def test_the_checker_fails_when_a_guard_is_removed(own_board, monkeypatch, remove_guard, check):
    remove_guard(monkeypatch.setattr, own_board[0])
    assert any(check in found for found in findings(*own_board))


@pytest.mark.parametrize("promises_too_much", [False, True])
def test_the_checker_fails_when_a_paused_runners_command_works_on(own_board, monkeypatch, promises_too_much):
    """Each command works for as long as its runner was told is safe, and the first runner never asks again."""
    if promises_too_much:
        monkeypatch.setattr(turn_leases, "safe_seconds", lambda *_: 60)
    (board, clock), history, safe_until = own_board, History(), {}
    workspace = Workspace(board)
    task = workspace.person.add()
    for _ in range(10):
        runner = "other" if safe_until else "paused"
        if turn := workspace.agent.next_turn(runnerId=runner, running=[*safe_until][1:], tasks=True)["turn"]:
            safe_until[turn["turnId"]] = (
                clock.now + workspace.agent.renew_turn(turnId=turn["turnId"])["safeSeconds"]
            )
        history.work += [Command(id, task, None) for id, until in safe_until.items() if clock.now < until]
        clock.advance(0.3)
    assert len(safe_until) == 2
    found = checker.violations(history, workspace.apply(checker.Record))
    assert ("no_two_commands_work_at_once" in found) == promises_too_much
