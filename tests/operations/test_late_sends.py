from temporalio.client import WorkflowExecutionStatus

from claimboard.runtime import relay
from tests.support.waiting import eventually
from tests.support.workflows import Workflow


def test_a_send_that_comes_after_the_last_leaves_no_workflow_waiting_for_ever(server, live):
    thread = live.agent.agent_trigger(recipient=live.rival.id, task="Whenever", pickupSeconds=0)["threadId"]
    entry = relay.OutboxEntry(kind="thread", subject_id=thread, step="request")
    overtaken = live.apply(relay._merge, [entry])

    def has_ended():
        found = Workflow(server, "thread", thread).describe()
        return found.status == WorkflowExecutionStatus.COMPLETED and found.run_id

    live.agent.agent_thread(threadId=thread, cancel=True)
    first = eventually(has_ended)
    server.temporal(lambda client: relay._deliver(client, overtaken, eager=False))
    assert eventually(has_ended) != first
