"""Time in which the server was away counts against no lease, hold or turn."""

import asyncio
import signal
import time

import pytest

from claimboard.board.storage.tables.claims import Run
from claimboard.board.timers import terms, vitals
from claimboard.board.timers.timelines import TIMELINES
from claimboard.runtime import sweeper
from tests.operations.test_upgrades import unpacked
from tests.support.server import Server
from tests.support.waiting import eventually
from tests.support.workspace import Clock, Workspace, holder_of, refused

MINUTE = 60


class Served:
    """A board with default durations, whose server beats only while a test says so."""

    def __init__(self, board, clock):
        self.board, self.clock, self.workspace = board, clock, Workspace(board)
        self.person, self.agent, self.rival = (
            self.workspace.person,
            self.workspace.agent,
            self.workspace.rival,
        )
        self.beat()

    def beat(self):
        with self.board.transaction(None) as tx:
            terms.beat(tx)

    def serve(self, seconds):
        while seconds > 0:
            self.clock.advance(min(seconds, 30))
            self.beat()
            seconds -= 30

    def everybody_looks(self):
        """The sweeper, and each workflow's activity."""
        asyncio.run(sweeper.settle_overdue(self.board))
        for timeline in TIMELINES.values():
            for subject in self.workspace.rows(timeline.open_subjects):
                self.workspace.apply(timeline.settle, subject.id)

    def left(self, lease):
        return self.workspace.apply(lambda tx: tx.get(Run, lease["runId"])).lease_expires_at - self.clock.now

    def begin_a_mail_turn(self):
        self.person.send_message(recipient=self.agent.id, text="Hello")
        return self.agent.next_turn(runnerId="one")["turn"]


@pytest.fixture
def served(open_board, new_database_url):
    clock = Clock()
    return Served(open_board(new_database_url(migrated=True), clock), clock)


@pytest.mark.parametrize("beats_first", [True, False])
def test_work_that_was_finished_while_the_server_was_away_counts(served, beats_first):
    person, agent, rival = served.person, served.agent, served.rival
    leased, held = person.add(), person.add()
    lease, hold = agent.claim(leased), agent.claim(held)
    agent.request_input(**hold, question="Well?")
    turn = served.begin_a_mail_turn()
    single = agent.start_turn(id=person.add())
    served.serve(5 * MINUTE)

    served.clock.advance(hours=9)
    if beats_first:
        served.beat()
    served.everybody_looks()
    assert not any(served.workspace.apply(vitals.read).overdue.values())
    with refused("nothing_ready"):
        rival.start_task()
    with refused("already_claimed"):
        agent.start_task(id=leased, resume=True)
    agent.start_turn(id=person.add())
    assert len(agent.get_my_work()["holding"]) == 4
    assert holder_of(served.board, turn["token"]).whoami()["id"] == agent.id
    assert agent.end_turn(turnId=turn["turnId"], ending="finished", output="Hi")["outcome"] == "answered"
    assert agent.end_turn(turnId=single["turnId"], ending="finished", output="Yes")["outcome"] == "completed"
    assert agent.complete_task(**lease, outcome="Done")["status"] == "done"
    assert person.status(held) == "doing"


def test_each_gets_a_full_term_and_no_more(served):
    lease, hold = (served.agent.claim(served.person.add()) for _ in range(2))
    served.agent.request_input(**hold, question="Well?")
    turn = served.begin_a_mail_turn()
    served.serve(15 * MINUTE)
    served.clock.advance(minutes=2)
    served.beat()
    assert (served.left(lease), served.left(hold)) == (20 * MINUTE, 60 * MINUTE)

    def standing():
        served.everybody_looks()
        runs = served.workspace.rows("SELECT state FROM runs ORDER BY id")
        [thread] = served.workspace.rows("SELECT state FROM threads")
        has_token = asyncio.run(served.board.authenticate(turn["token"])) is not None
        return sorted(run.state for run in runs), thread.state, has_token

    served.serve(20 * MINUTE - 1)
    assert standing() == (["active", "held"], "working", True)
    served.serve(1)
    assert standing() == (["held", "stale"], "timed_out", False)


def test_a_workflow_is_never_told_a_deadline_that_has_passed_while_the_server_is_away(served):
    lease = served.agent.claim(served.person.add())
    served.serve(20 * MINUTE - 1)
    served.clock.advance(hours=1)
    state = served.workspace.apply(TIMELINES["claim"].state, lease["runId"])
    assert state["lease_expires_at"] - served.clock.now == 31


@pytest.mark.parametrize("beats_first", [True, False])
def test_a_lease_that_had_run_out_before_stays_lost(served, beats_first):
    lease = served.agent.claim(served.person.add())
    served.serve(20 * MINUTE)
    served.clock.advance(hours=1)
    if beats_first:
        served.beat()
    with refused("lease_lost"):
        served.agent.report_progress(**lease)


def test_a_server_that_keeps_restarting_ends_a_dead_agents_lease_and_keeps_a_live_ones(served):
    dead, alive = (served.agent.claim(served.person.add()) for _ in range(2))
    left = []
    for _ in range(5):
        served.serve(MINUTE)
        served.agent.report_progress(**alive)
        served.serve(5 * MINUTE)
        served.clock.advance(hours=1)
        served.beat()
        left.append((served.left(dead) / MINUTE, served.left(alive) / MINUTE))
    assert left == [(20, 20), (20, 20), (14, 20), (8, 20), (2, 20)]
    served.serve(2 * MINUTE)
    with refused("lease_lost"):
        served.agent.report_progress(**dead)


def test_another_process_that_starts_is_no_return(served):
    lease = served.agent.claim(served.person.add())
    served.serve(10 * MINUTE)
    served.clock.advance(5)
    served.beat()
    assert served.left(lease) == 10 * MINUTE - 5


def test_what_0_2_0_left_live_gets_a_full_term_however_late_the_upgrade(open_board, tmp_path):
    clock = Clock()
    board = open_board(f"sqlite:///{unpacked('0.2.0', tmp_path / 'old.db')}", clock)
    asyncio.run(sweeper.settle_overdue(board))
    with board.transaction(None) as tx:
        terms.beat(tx)
        left = tx.column("SELECT lease_expires_at - :now FROM runs WHERE ended_at IS NULL")
    assert set(left) == {20 * MINUTE, 60 * MINUTE}


def test_a_lease_outlasts_a_suspended_api_whose_worker_runs_on_and_then_a_restart(tmp_path):
    with Server(tmp_path, lease_seconds=4, sweep_seconds=1) as server:
        workspace = server.workspace()
        server.caught_up()
        keys = [workspace.person.add() for _ in range(2)]
        alive, _ = map(workspace.agent.claim, keys)

        def outlast_the_leases():
            [last] = workspace.rows("SELECT max(lease_expires_at) AS ends_at FROM runs")
            eventually(lambda: time.time() > last.ends_at + 1)

        server.process.send_signal(signal.SIGSTOP)
        try:
            outlast_the_leases()
        finally:
            server.process.send_signal(signal.SIGCONT)
        workspace.agent.report_progress(**alive)
        server.stop(signal.SIGKILL)
        outlast_the_leases()
        server.start()
        assert workspace.agent.complete_task(**alive, outcome="Done")["status"] == "done"
        eventually(lambda: workspace.person.status(keys[1]) == "todo")
