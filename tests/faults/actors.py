"""Agents, runners and people who choose what to do by chance, and often do what they should not.

Every text that they write is unique, so the checker can count how often each write took effect.
"""

import threading
from collections import deque

from tests.support.workspace import lease_of

# Short enough for every deadline to pass many times in a run.
SETTINGS = {
    "lease_seconds": 3,
    "hold_seconds": 4,
    "approval_seconds": 5,
    "reminder_seconds": 2,
    "later_seconds": 1,
    "turn_seconds": 3,
    "pickup_seconds": 5,
    "run_budget": 8,
    "trees_per_hour": 0,
    "rate_per_minute": 0,
}
REMEMBERED = 6
TASKS_KEPT_READY = 8
DECISIONS = ("accept",) * 6 + ("rework", "rework", "later", "drop")


class Crew:
    """One workspace's actors, and what they overhear of each other. Some are two windows of one member."""

    def __init__(self, workspace, history, connect, chance, site=None):
        self.workspace, self.history, self.site = workspace, history, site
        self.claimed, self.threads = deque(maxlen=REMEMBERED), deque(maxlen=REMEMBERED)
        workspace.person.set_attention_limit(items=25, minutes=1000)
        runner = workspace.member("agent", "runner")
        self.agent_ids = [workspace.agent.id, workspace.rival.id, runner.id]
        cast = [(Person, workspace.person)] * 2 + [(Agent, workspace.agent)] * 2
        cast += [(Agent, workspace.rival), (Runner, runner)]
        self.actors = [role(self, member, connect(member), chance()) for role, member in cast]


class Actor:
    PATIENCE = 1  # How long it thinks between steps, beside an agent.

    def __init__(self, crew, member, send, chance):
        self.crew, self.member, self.send, self.chance = crew, member, send, chance
        self.busy = threading.Lock()

    def step(self):
        with self.busy:
            habits = self.habits()
            self.chance.choices(list(habits), habits.values())[0]()

    def call(self, operation, **arguments):
        # MCP leaves out what is empty, so with it a repeat through the other door would be another call.
        given = {name: value for name, value in arguments.items() if value not in (None, [])}
        return self.crew.history.perform(self.member, self.send, operation, given, self.sometimes(0.02))

    def sometimes(self, share):
        return self.chance.random() < share

    def words(self):
        return f"words {next(self.crew.history.order)}"

    def any_of(self, choices):
        return self.chance.choice(list(choices) or ["nothing"])

    def open_thread(self, operation, **arguments):
        sent = self.call(operation, recipient=self.any_of(self.crew.agent_ids), **arguments)
        if sent.ok:
            self.crew.threads.append(sent.answer["threadId"])

    def cancel_a_thread(self):
        self.call("agent_thread", threadId=self.any_of(self.crew.threads), cancel=True)


class Agent(Actor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lease, self.task_id, self.to_acknowledge = None, None, []
        self.old_leases, self.requests = deque(maxlen=3), deque(maxlen=REMEMBERED)

    def habits(self):
        always = {self.look: 8, self.read_mail: 10, self.trigger: 3, self.cancel_a_thread: 1}
        always |= {self.use_an_old_lease: 6 * bool(self.old_leases), self.reply: 2 * bool(self.requests)}
        if self.lease:
            endings = {self.complete: 18, self.ask: 3, self.release: 2, self.wander_off: 4}
            return always | {self.report: 60} | endings
        return always | {self.take_the_best: 40, self.take_a_rivals: 20, self.resume: 20}

    def look(self):
        self.call("get_my_work")

    def start(self, **arguments):
        claim = self.call("start_task", **arguments)
        if claim.ok:
            self.lease, self.task_id = lease_of(claim.answer), claim.answer["task"]["id"]
            self.crew.claimed.append(self.task_id)

    def take_the_best(self):
        self.start()

    def take_a_rivals(self):
        self.start(id=self.any_of(self.crew.claimed))

    def resume(self):
        self.start(id=self.task_id or "nothing", resume=True)
        if self.lease and self.old_leases:  # The window that had the task wakes up.
            self.call("report_progress", **self.old_leases[-1], note=self.words())

    def report(self):
        if not self.call("report_progress", **self.lease, note=self.words()).ok:
            self.wander_off()

    def complete(self):
        receipt = {"outcome": self.words()} | ({"nextStep": self.words()} if self.sometimes(0.6) else {})
        if self.crew.site and self.sometimes(0.1):
            receipt["artifacts"] = [{"kind": "url", "uri": self.crew.site.url, "httpStatus": 200}]
        self.call("complete_task", **self.lease, **receipt)
        self.lease = None

    def ask(self):
        self.call("request_input", **self.lease, question=self.words())
        if self.sometimes(0.5):
            self.wander_off()

    def release(self):
        self.call("release_task", **self.lease, reason=self.words())
        self.wander_off()

    def wander_off(self):
        self.old_leases.append(self.lease)
        self.lease = None

    def use_an_old_lease(self):
        operation, field = self.any_of([("report_progress", "note")] * 4 + [("complete_task", "outcome")])
        self.call(operation, **self.any_of(self.old_leases), **{field: self.words()})

    def trigger(self):
        self.open_thread("agent_trigger", task=self.words(), deferReply=self.sometimes(0.2))

    def read_mail(self):
        mail = self.call("agent_inbox", ack=self.to_acknowledge, limit=3).answer.get("messages", [])
        self.to_acknowledge = [message["messageId"] for message in mail if message["kind"] == "reply"]
        for message in mail:
            if self.sometimes(0.4):  # Agents that keep answering each other, until the budget stops them.
                self.trigger()
            if message["kind"] == "request":
                self.requests.append(message["threadId"])
                if self.sometimes(0.7):
                    self.reply(message["threadId"])

    def reply(self, thread_id=None):
        answer = {"working": True} if self.sometimes(0.2) else {"result": self.words()}
        self.call("agent_reply", threadId=thread_id or self.any_of(self.requests), **answer)


class Runner(Actor):
    PATIENCE = 5

    def habits(self):
        return {self.take_a_turn: 1}

    def take_a_turn(self):
        turn = self.call("next_turn", runnerId="runner").answer.get("turn")
        if turn and not self.sometimes(0.1):  # Otherwise it has died, and is started again.
            self.call("renew_turn", turnId=turn["turnId"])
            ending = self.any_of(["finished"] * 6 + ["crashed", "overran", "stopped"])
            self.call("end_turn", turnId=turn["turnId"], ending=ending, output=self.words())


class Person(Actor):
    PATIENCE = 8

    def habits(self):
        return {self.plan: 10, self.work_on_the_inbox: 10, self.send_message: 1, self.cancel_a_thread: 0.5}

    def plan(self):
        counts = self.call("get_board_state").answer.get("counts", {})
        if counts.get("todo", 0) < TASKS_KEPT_READY:
            tasks = [{"title": self.words(), "needsReview": self.sometimes(0.3)} for _ in range(5)]
            self.call("create_tasks", tasks=tasks)

    def send_message(self):
        self.open_thread("send_message", text=self.words())

    def work_on_the_inbox(self, decisions=DECISIONS, approve=True):
        items = self.call("get_inbox", limit=10).answer.get("items", [])
        for item in items:
            if item["kind"] == "notice":
                self.call("dismiss_notice", noticeId=item["noticeId"])
            elif item["kind"] == "question":
                self.call("answer_question", questionId=item["questionId"], answer=self.words())
            else:
                seen = {"id": item["taskId"], "receiptId": item["receiptId"]}
                decision, note = self.any_of(decisions), self.words()
                self.call("review_task", **seen, decision=decision, note=note, approveNextStep=approve)
        return items

    def clear_the_inbox(self):
        while self.work_on_the_inbox(decisions=["accept"], approve=False):
            pass
