"""One bad row holds up no other, in the relay, the sweeper and the census. Each database, and a real Temporal."""

import asyncio
import time
from contextlib import closing

import pytest
from temporalio.client import Client, Interceptor, OutboundInterceptor
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.service import RPCError, RPCStatusCode

from claimboard.board.basics.settings import Settings
from claimboard.board.core import inbox, outbox
from claimboard.board.service import Board
from claimboard.runtime import relay, sweeper
from claimboard.runtime.temporal.embedded import temporal_address
from tests.support.templates import with_schema
from tests.support.workspace import Clock, Workspace

# More than the relay has senders.
MANY = relay.SENDS_AT_ONCE + 1


class Scene(Interceptor):
    """A board with no relay of its own. Its notices are the subjects, and `raises` makes their calls fail."""

    def __init__(self, board, clock, server):
        self.board, self.clock, self.workspace, self._server = board, clock, Workspace(board), server
        self.raises = {}

    def intercept_client(self, next):
        raises = self.raises

        class Failing(OutboundInterceptor):
            async def start_workflow(self, input):
                return await self._unless_it_raises(input, next.start_workflow)

            async def describe_workflow(self, input):
                return await self._unless_it_raises(input, next.describe_workflow)

            async def _unless_it_raises(self, input, call):
                if error := raises.get(input.id.removeprefix("reminder-")):
                    raise error
                return await call(input)

        return Failing(next)

    def notice(self):
        self.clock.advance(0.001)
        return self.workspace.apply(inbox.notice, "Look").id

    def write(self, statement, **values):
        self.workspace.apply(lambda tx: tx.run(statement, **values))

    def run(self, use):
        async def connected():
            address = temporal_address(self._server.settings)
            return await use(
                await Client.connect(address, data_converter=pydantic_data_converter, interceptors=[self])
            )

        return asyncio.run(connected())

    def relay(self):
        self.run(lambda temporal: relay.relay_once(self.board, temporal))

    def census(self):
        self.run(lambda temporal: sweeper.WorkflowCensus(self.board, temporal).restart_missing())

    def is_running(self, id):
        return self.run(
            lambda temporal: sweeper.WorkflowCensus(self.board, temporal)._is_running(f"reminder-{id}")
        )

    def waiting(self):
        return {row.subject_id: row.attempts for row in self.workspace.rows("SELECT * FROM outbox")}


@pytest.fixture
def scene(new_database_url, tmp_path, server):
    server.caught_up()
    clock = Clock()
    clock.now = time.time()  # Temporal keeps the real time.
    settings = Settings(data_dir=tmp_path, database_url=new_database_url(migrated=True))
    with closing(Board(with_schema(settings), clock)) as board:
        yield Scene(board, clock, server)


def of_an_unknown_kind(scene):
    id = scene.notice()
    scene.write("UPDATE outbox SET kind = 'dance' WHERE subject_id = :id", id=id)
    return id


def with_an_invalid_state(scene):
    id = scene.notice()
    scene.write("UPDATE inbox_items SET remind_at = 1e30 WHERE id = :id", id=id)
    return id


def that_temporal_rejects(scene):
    id = scene.notice()
    too_long = id + "x" * 1500
    scene.write("UPDATE inbox_items SET id = :new WHERE id = :id", id=id, new=too_long)
    scene.write("UPDATE outbox SET subject_id = :new WHERE subject_id = :id", id=id, new=too_long)
    return too_long


def whose_call_raises(scene):
    id = scene.notice()
    scene.raises[id] = ValueError("unforeseen")
    return id


@pytest.mark.parametrize(
    "spoil", [of_an_unknown_kind, with_an_invalid_state, that_temporal_rejects, whose_call_raises]
)
def test_a_bad_outbox_row_holds_up_no_other_and_backs_off(scene, spoil):
    bad, good = [spoil(scene) for _ in range(MANY)], scene.notice()
    scene.relay()
    assert scene.waiting() == dict.fromkeys(bad, 1)
    assert scene.is_running(good)

    for attempts, pause in enumerate([0.25, 0.5, 1, 2, 4, 8, 16, 30, 30], 1):
        scene.clock.advance(pause - 0.01)
        assert scene.workspace.apply(outbox.due, MANY) == []
        scene.clock.advance(0.02)
        scene.relay()
        assert scene.waiting() == dict.fromkeys(bad, attempts + 1)


def test_a_state_whose_query_fails_holds_up_no_other(scene, monkeypatch):
    bad, good, state_of = scene.notice(), scene.notice(), relay.state_of
    monkeypatch.setattr(
        relay,
        "state_of",
        lambda tx, kind, id: tx.run("SELECT nonsense") if id == bad else state_of(tx, kind, id),
    )
    scene.relay()
    assert (scene.waiting(), scene.is_running(good)) == ({bad: 1}, True)


def test_a_row_of_an_unknown_kind_does_not_hold_up_its_own_subject(scene):
    id = of_an_unknown_kind(scene)
    scene.workspace.apply(outbox.tell, "reminder", id, "restart")
    scene.relay()
    assert (scene.waiting(), scene.is_running(id)) == ({id: 1}, True)


def test_sends_that_time_out_end_the_pass_and_the_rest_go_in_the_next(scene):
    slow = [scene.notice() for _ in range(relay.SENDS_AT_ONCE)]
    scene.raises.update(dict.fromkeys(slow, RPCError("slow", RPCStatusCode.DEADLINE_EXCEEDED, b"")))
    good = scene.notice()
    scene.relay()
    assert scene.waiting() == {**dict.fromkeys(slow, 1), good: 0}
    scene.relay()
    assert (scene.waiting(), scene.is_running(good)) == (dict.fromkeys(slow, 1), True)


def test_the_sweeper_passes_over_a_row_that_it_cannot_settle(scene, monkeypatch):
    first, bad, last = sorted(scene.notice() for _ in range(3))
    settle = inbox.settle_item
    monkeypatch.setattr(
        inbox,
        "settle_item",
        lambda tx, item: tx.run("SELECT nonsense") if item.id == bad else settle(tx, item),
    )
    scene.clock.advance(hours=1)
    asyncio.run(sweeper.settle_overdue(scene.board))
    reminded = scene.workspace.rows("SELECT id FROM inbox_items WHERE remind_at IS NULL ORDER BY id")
    assert [item.id for item in reminded] == [first, last]


@pytest.mark.parametrize("spoil", [with_an_invalid_state, whose_call_raises])
def test_the_census_passes_over_a_bad_row(scene, spoil):
    spoil(scene)
    good = scene.notice()
    scene.write("DELETE FROM outbox")
    scene.census()
    assert scene.waiting() == {good: 0}


def test_the_census_goes_on_after_a_row_that_timed_out(scene):
    slow, good = sorted(scene.notice() for _ in range(2))
    scene.raises[slow] = RPCError("slow", RPCStatusCode.DEADLINE_EXCEEDED, b"")
    scene.write("DELETE FROM outbox")

    async def sweep_twice(temporal):
        census = sweeper.WorkflowCensus(scene.board, temporal)
        with pytest.raises(RPCError):
            await census.restart_missing()
        await census.restart_missing()

    scene.run(sweep_twice)
    assert scene.waiting() == {good: 0}
