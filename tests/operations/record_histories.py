"""`make histories`: runs each path of each workflow on a real server, and saves its history for test_replay.py.

It records only the stories that have no history yet. The others stand for workflows that are running somewhere.
"""

import asyncio
import gzip
import json
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from temporalio.client import WorkflowExecutionStatus, WorkflowHistoryEventFilterType
from temporalio.service import RPCError

from claimboard.board.core import outbox
from claimboard.runtime import relay
from claimboard.workflows.search_attributes import PHASE
from claimboard.workflows.timekeeper import MAX_HISTORY_EVENTS
from tests.support.delegation import Runner, notices, trigger
from tests.support.landing import PretendRunner, keys
from tests.support.receiver import Receiver
from tests.support.server import Server
from tests.support.waiting import eventually

FOLDER = Path(__file__).with_name("histories")
TIMERS = ("lease", "hold", "approval", "reminder", "later", "turn", "pickup")
# Each story must get from one step to the next within this time.
DEADLINES = {f"{name}_seconds": 15 for name in TIMERS}
# These name the machine, and play no part in a replay.
LEFT_OUT = ("identity", "stackTrace", "workerVersion", "binaryChecksum", "deploymentVersion", "principal")
CLOSE_EVENT = WorkflowHistoryEventFilterType.CLOSE_EVENT
STORIES = []


def story(tell):
    STORIES.append(tell)
    return tell


class Scene:
    """A workspace, and the one workflow that a story is about."""

    def __init__(self, server, site):
        workspace = server.workspace()
        self.server, self.site, self.workspace = server, site, workspace
        self.person, self.agent, self.rival = workspace.person, workspace.agent, workspace.rival

    def look(self, use):
        with suppress(RPCError):
            return self.server.temporal(lambda client: use(client.get_workflow_handle(self.workflow_id)))

    def history(self):
        return self.look(lambda workflow: workflow.fetch_history())

    def reaches(self, phase):
        def is_there():
            found = self.look(lambda workflow: workflow.describe())
            return found and found.typed_search_attributes.get(PHASE) == phase

        eventually(is_there, every=0.3)

    def ends(self):
        def has_ended():
            found = self.look(lambda workflow: workflow.describe())
            return found and found.status == WorkflowExecutionStatus.COMPLETED

        eventually(has_ended, every=0.5)

    def logs(self, type, times=1):
        statement = "SELECT 1 FROM events WHERE workspace_id = :workspace AND type = :type"
        eventually(lambda: len(self.workspace.rows(statement, type=type)) >= times, every=0.3)

    def claim(self, key=None, **fields):
        self.key = key or self.person.add(**fields)
        self.lease = self.agent.claim(self.key)
        self.workflow_id = f"claim-{self.lease['runId']}"
        self.reaches("active")
        return self.lease

    def ask(self):
        question = self.agent.request_input(**self.claim(), question="Which?")["questionId"]
        self.reaches("held")
        return question

    def submit(self, **receipt):
        self.receipt = self.agent.complete_task(**self.claim(needsReview=True), outcome="Done", **receipt)
        self.reaches("review")

    def review(self, decision):
        self.person.review_task(id=self.key, receiptId=self.receipt["receiptId"], decision=decision)

    def approve(self):
        self.submit(nextStep="Deploy")
        self.review("accept")
        self.reaches("approved")

    def request(self, **options):
        self.thread = trigger(self.agent, self.rival, **options)
        self.workflow_id = f"thread-{self.thread}"
        self.reaches("queued")

    def pick_up(self):
        self.request()
        self.rival.agent_inbox()
        self.reaches("working")

    def hook(self, *statuses):
        url = self.site.serve(f"/{self.workspace.name}", *statuses)
        webhook = self.person.create_webhook(url=url, events=["task.created"])
        self.workflow_id = f"delivery-{webhook['webhookId']}"
        self.person.add()

    def notice(self):
        thread = self.person.send_message(recipient=self.agent.id, text="Hello")["threadId"]
        self.agent.agent_reply(threadId=thread, result="Hello")
        notice = notices(self.person)[0]["noticeId"]
        self.workflow_id = f"reminder-{notice}"
        self.reaches("waiting")
        return notice


@story
def claim_completed(scene):
    scene.agent.report_progress(**scene.claim())
    scene.server.caught_up()
    scene.agent.complete_task(**scene.lease, outcome="Done")


@story
def claim_ended_before_its_workflow_began(scene):
    scene.agent.complete_task(**scene.claim(), outcome="Done")
    scene.ends()
    scene.workspace.apply(outbox.tell_claim, scene.lease["runId"], "completion")
    scene.server.caught_up()


@story
def claim_released(scene):
    scene.agent.release_task(**scene.claim())


@story
def claim_stale(scene):
    scene.claim()


@story
def claim_cancelled(scene):
    scene.claim()
    scene.person.review_task(id=scene.key, decision="drop")


@story
def claim_stuck(scene):
    key = scene.person.add()
    for _ in range(4):
        scene.agent.release_task(**scene.agent.claim(key))
    scene.agent.release_task(**scene.claim(key))
    scene.reaches("stuck")
    scene.person.review_task(id=key, decision="drop")


@story
def claim_answered_during_the_hold(scene):
    scene.person.answer_question(questionId=scene.ask(), answer="This")
    scene.reaches("active")
    scene.agent.complete_task(**scene.lease, outcome="Done")


@story
def claim_answered_after_the_hold(scene):
    question = scene.ask()
    scene.reaches("question")
    scene.person.answer_question(questionId=question, answer="This")


@story
def claim_checked(scene):
    artifact = {"kind": "url", "uri": scene.site.url, "httpStatus": 200}
    scene.agent.complete_task(**scene.claim(), outcome="Done", artifacts=[artifact])


@story
def claim_reminded_and_put_off(scene):
    scene.submit()
    scene.logs("inbox.reminded")
    scene.review("later")
    scene.logs("inbox.entered", times=2)
    scene.review("accept")


@story
def claim_approval_used(scene):
    scene.approve()
    scene.agent.complete_task(**scene.agent.claim(scene.key), outcome="Deployed")


@story
def claim_approval_lapsed(scene):
    scene.approve()


@story
def claim_continued_as_new(scene):
    scene.submit()
    entry = relay.OutboxEntry(kind="claim", subject_id=scene.lease["runId"], step="repeat")
    send = scene.workspace.apply(relay._merge, [entry])

    async def lengthen(client):
        first = client.get_workflow_handle(scene.workflow_id)
        first = client.get_workflow_handle(scene.workflow_id, run_id=(await first.describe()).run_id)
        while (await first.describe()).history_length <= MAX_HISTORY_EVENTS:
            await asyncio.gather(*(relay._deliver(client, send, eager=False) for _ in range(20)))
        await anext(first.fetch_history_events(wait_new_event=True, event_filter_type=CLOSE_EVENT))
        return await first.fetch_history()

    return scene.server.temporal(lengthen)


@story
def thread_answered(scene):
    scene.pick_up()
    scene.rival.agent_reply(threadId=scene.thread, working=True)
    scene.server.caught_up()
    scene.rival.agent_reply(threadId=scene.thread, result="Done")


@story
def thread_failed(scene):
    scene.pick_up()
    scene.rival.agent_reply(threadId=scene.thread, failed=True)


@story
def thread_empty(scene):
    scene.pick_up()
    scene.rival.agent_reply(threadId=scene.thread, result=" ")


@story
def thread_crashed(scene):
    scene.request()
    Runner(scene.workspace, scene.rival).next().end(ending="crashed")


@story
def thread_timed_out(scene):
    scene.pick_up()


@story
def thread_undelivered(scene):
    scene.request()


@story
def thread_without_a_deadline_cancelled(scene):
    scene.request(pickupSeconds=0)
    eventually(lambda: "ACTIVITY_TASK_COMPLETED" in scene.history().to_json())
    scene.agent.agent_thread(threadId=scene.thread, cancel=True)


@story
def thread_deferred(scene):
    scene.pick_up()
    part = trigger(scene.rival, scene.agent, deferReply=True)
    scene.reaches("deferred")
    scene.agent.agent_reply(threadId=part, result="A part")
    scene.reaches("working")
    scene.rival.agent_reply(threadId=scene.thread, result="The whole")


@story
def delivery_delivered(scene):
    scene.hook(200)


@story
def delivery_tried_again(scene):
    scene.hook(503, 200)


@story
def reminder_sent(scene):
    scene.notice()


@story
def reminder_not_needed(scene):
    scene.person.dismiss_notice(noticeId=scene.notice())


@story
def landing_halved(scene):
    runner = PretendRunner(scene.workspace)
    scene.workflow_id = f"landing-{runner.id}"
    bad = [runner.queue() for _ in range(4)][2]
    while scene.person.get_board_state()["counts"]["landing"]:
        turn = runner.next(waitSeconds=30)
        runner.report(turn, "failed" if bad in keys(turn) else "landed")


@story
def landing_held_up(scene):
    runner = PretendRunner(scene.workspace)
    scene.workflow_id = f"landing-{runner.id}"
    runner.queue()
    scene.logs("inbox.entered")
    runner.report(runner.next(waitSeconds=30), "checkout")
    runner.report(runner.next(waitSeconds=30))


@story
def summary_sent_and_ended(scene):
    scene.workflow_id = f"summary-{scene.person.id}"
    scene.agent.complete_task(**scene.agent.claim(scene.person.add()), outcome="Done")
    scene.person.set_daily_summary(at=f"{datetime.now(UTC) + timedelta(seconds=65):%H:%M}")
    eventually(lambda: scene.workspace.rows("SELECT 1 FROM readers WHERE sent_at > 0"), timeout=90, every=1)
    scene.person.set_daily_summary()


def record(tell, scene):
    history = tell(scene)
    if history is None:
        scene.ends()
        history = scene.history()
    text = json.dumps(json.loads(history.to_json(), object_hook=_without_the_machine), separators=(",", ":"))
    for private in (f"@{socket.gethostname()}", f"{Path.home()}/", str(FOLDER.parents[2])):
        assert private not in text, f"{tell.__name__} names {private}"
    print(tell.__name__)
    return f"{tell.__name__}.json.gz", gzip.compress(text.encode(), mtime=0)


def _without_the_machine(fields):
    if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
        return fields | {"name": "sticky"}
    return {name: value for name, value in fields.items() if name not in LEFT_OUT}


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(scratch, fetch_allow="127.0.0.1", **DEADLINES) as server,
        Receiver() as site,
    ):
        missing = [tell for tell in STORIES if not (FOLDER / f"{tell.__name__}.json.gz").exists()]
        together = [tell for tell in missing if tell is not claim_continued_as_new]
        with ThreadPoolExecutor(6) as threads:
            files = list(threads.map(lambda tell: record(tell, Scene(server, site)), together))
        if claim_continued_as_new in missing:  # Alone, since it would keep the others waiting.
            files.append(record(claim_continued_as_new, Scene(server, site)))
    for name, content in files:
        (FOLDER / name).write_bytes(content)
