"""The checker passes the board as it is, and fails it when a guard is taken away.

The same actors work in this process, one step at a time, while the clock jumps; so each run is the same.
"""

import itertools
import random
from contextlib import closing

import pytest
from sqlalchemy import event

from claimboard.board.basics.settings import Settings
from claimboard.board.calls import idempotency
from claimboard.board.core import budget
from claimboard.board.delegation import replying, threads
from claimboard.board.loop import approvals, claims, leases
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.board.timers.timelines import SWEPT
from tests.faults import checker
from tests.faults.actors import SETTINGS, Crew
from tests.faults.history import History
from tests.support.workspace import Clock, Workspace

ROUNDS = 6
STEPS_PER_ROUND = 200


def findings(board, clock):
    """What the checker says after each round, once every deadline has passed."""
    dice, history, workspace = random.Random(1), History(), Workspace(board)
    crew = Crew(workspace, history, lambda member: member.call, lambda: random.Random(dice.random()))

    def fire_timers(tx):
        for timeline in SWEPT:
            for subject in tx.all(timeline.overdue_subjects, before=tx.now):
                timeline.settle(tx, subject.id)

    weights = [actor.PATIENCE**-0.5 for actor in crew.actors]
    for _ in range(ROUNDS):
        for actor in dice.choices(crew.actors, weights, k=STEPS_PER_ROUND):
            clock.advance(2 if dice.random() < 0.02 else 0.01)
            actor.step()
        for _ in range(5):
            clock.advance(10)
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
    patch(claims, "_start_named", lambda tx, task, args, by_runner: claims._claim(tx, task, by_runner))


def ignore_the_holders_deadline(patch, board):
    patch(leases, "named_run", lambda tx, args: tx.get(leases.Run, args.run_id))


def ignore_the_lease_token(patch, board):
    patch(leases, "has_token", lambda run, token: True)


def accept_a_second_reply(patch, board):
    drop_index(board, "one_message_each_way")
    patch(replying, "_require_right_to_reply", lambda tx, thread, result: setattr(thread, "closed_at", None))


def keep_an_approval_after_use(patch, board):
    close, grant = approvals.close, approvals.grant
    patch(approvals, "close", lambda tx, task, state, *run: state == "lapsed" and close(tx, task, state))
    patch(approvals, "grant", lambda tx, task, *step: approvals.standing(tx, task) or grant(tx, task, *step))


def ignore_the_budget(patch, board):
    patch(budget, "can_afford", lambda *_: True)


def let_no_thread_time_out(patch, board):
    patch(threads, "expire_if_due", lambda *_: False)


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
    ],
)
def test_the_checker_fails_when_a_guard_is_removed(own_board, monkeypatch, remove_guard, check):
    remove_guard(monkeypatch.setattr, own_board[0])
    assert any(check in found for found in findings(*own_board))
