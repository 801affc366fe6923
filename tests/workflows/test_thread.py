"""The thread workflow on a real Temporal. The sweeper is off, and get_thread only reads, so timers do the closing."""

from contextlib import closing

from temporalio.api.enums.v1 import TimeoutType

from claimboard.board.service import Board
from tests.support.delegation import outcomes, trigger
from tests.support.waiting import eventually
from tests.support.workflows import Workflow


def test_a_thread_reads_as_its_story_with_the_default_durations(server, live):
    thread = trigger(live.agent, live.rival, "A secret request")
    workflow = Workflow(server, "thread", thread)
    (pickup,) = eventually(lambda: workflow.events("timer_started"))
    assert 72 * 3600 - 60 < pickup.start_to_fire_timeout.seconds <= 72 * 3600

    live.rival.agent_inbox()
    (turn,) = eventually(lambda: workflow.events("activity_task_scheduled"))
    assert 1200 - 60 < turn.heartbeat_timeout.seconds <= 1200

    def is_heartbeated():
        live.rival.agent_reply(threadId=thread, working=True)
        return workflow.pending_activities()["turn-1"].HasField("last_heartbeat_time")

    eventually(is_heartbeated)
    child = trigger(live.rival, live.agent, deferReply=True)
    eventually(lambda: workflow.phase() == "deferred")
    live.agent.agent_reply(threadId=child, result="A secret part")
    eventually(lambda: "turn-2" in workflow.pending_activities())

    live.rival.agent_reply(threadId=thread, result="A secret result")
    assert workflow.result() == "answered"
    assert list(dict.fromkeys(workflow.signals())) == ["pickup", "working", "deferral", "gathered", "reply"]
    assert thread.encode() in workflow.stored()
    assert b"secret" not in workflow.stored()


def test_the_pickup_timer_closes_a_request_that_nobody_reads(server, live):
    thread = trigger(live.agent, live.rival, pickupSeconds=1)
    assert Workflow(server, "thread", thread).result() == "undelivered"
    assert live.agent.get_thread(threadId=thread)["state"] == "undelivered"
    assert outcomes(live.agent) == [(thread, "undelivered")]


def test_silence_ends_the_turn_by_a_heartbeat_timeout(server, live):
    def timeouts():
        """Empty if the machine was so slow that the deadline passed before a worker armed the timeout."""
        thread = trigger(live.agent, live.rival)
        with closing(Board(server.settings.model_copy(update={"turn_seconds": 2}))) as hasty:
            hasty.perform(live.rival.caller, "agent_inbox", {})
        workflow = Workflow(server, "thread", thread)
        assert workflow.result() == live.agent.get_thread(threadId=thread)["state"] == "timed_out"
        failures = [event.failure for event in workflow.events("activity_task_timed_out")]
        return {failure.timeout_failure_info.timeout_type for failure in failures}

    assert eventually(timeouts) == {TimeoutType.TIMEOUT_TYPE_HEARTBEAT}
