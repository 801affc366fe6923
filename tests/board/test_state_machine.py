"""Random agents, people and clock jumps. The checks use only what callers were told, and the rows."""

import random
from collections import Counter
from contextlib import suppress
from datetime import datetime

from claimboard.board.loop import receipts
from claimboard.board.storage.tables.claims import Question
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers import claim_timers
from claimboard.cli.client import Refused
from tests.support.workspace import Workspace, lease_of

STEPS = 350
CHECKS = [[], [], [{"kind": "text", "contains": "good"}]]


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def table(tx, name, columns="*"):
    return tx.all(f"SELECT {columns} FROM {name} WHERE workspace_id = :workspace")


class Simulation:
    def __init__(self, workspace, clock, seed):
        self.workspace, self.clock, self.random = workspace, clock, random.Random(seed)
        self.person, self.agents = workspace.person, [workspace.agent, workspace.rival]
        self.keys, self.leases, self.receipts, self.answers = [], [], set(), {}
        self.deadline = {}  # By lease token: the last one that its holder, or an answer, was given.
        self.approval_of_run, self.used = {}, set()

    def step(self):
        actions = [self.create, self.edit, self.pass_time, self.run_timers, self.answer]
        actions += [self.start, self.work, self.work, self.review] * 3
        with suppress(Refused):
            self.random.choice(actions)()

    def pick(self, items, most=4):
        return self.random.choice(items[-most:]) if items else None

    def create(self):
        links = self.random.choice([{}, {}, {"dependsOn": self.keys[-1:]}, {"parent": self.pick(self.keys)}])
        author = self.random.choice([self.person, *self.agents])
        needs_review, checks = self.random.random() < 0.7, self.random.choice(CHECKS)
        self.keys.append(author.add(needsReview=needs_review, checks=checks, **links))

    def edit(self):
        status = self.random.choice(["todo", "todo", "backlog", "done", "dropped"])
        change = self.random.choice([{"status": status}, {"dependsOn": []}, {"parent": self.pick(self.keys)}])
        self.random.choice([self.person, *self.agents]).update_task(id=self.pick(self.keys, 8), **change)

    def pass_time(self):
        self.clock.advance(minutes=self.random.choice([1, 10, 19, 20, 60, 24 * 60, 72 * 60]))

    def run_timers(self):
        claims = f"SELECT * FROM ({claim_timers.OPEN_CLAIMS}) c WHERE workspace_id = :workspace ORDER BY id"
        for run in self.workspace.rows(claims):
            self.workspace.apply(receipts.finish_checks, run.id, {})
            self.workspace.apply(claim_timers.settle, run.id)

    def start(self):
        agent = self.random.choice(self.agents)
        named = {"id": self.pick(self.keys, 8), "resume": self.random.random() < 0.5}
        claim = agent.start_task(**self.random.choice([{}, {}, named]))
        earlier = [lease for _, lease in self.leases if lease["runId"] == claim["runId"]]
        for lease in earlier:
            self.deadline[lease["leaseToken"]] = 0
        self.leases.append((agent, lease_of(claim)))
        self.deadline[claim["leaseToken"]] = seconds(claim["leaseExpiresAt"])
        if approval := claim["approval"]:
            assert approval["approvalId"] not in self.used, "an approval was handed out after its use"
            has_lapsed = seconds(approval["expiresAt"]) <= self.clock.now
            assert earlier or not has_lapsed, "a lapsed approval was handed out"
            self.approval_of_run[claim["runId"]] = approval["approvalId"]
        given = {answer["questionId"] for answer in claim["answers"]}
        assert {id for id, (task, _) in self.answers.items() if task == claim["task"]["id"]} <= given

    def work(self):
        if not self.leases:
            return
        agent, lease = self.pick(self.leases, 3)
        token, alive_until = lease["leaseToken"], self.deadline[lease["leaseToken"]]
        action = self.random.choice(["progress", "ask", "release", "complete", "complete"])
        if action == "progress":
            relayed = self.random.choice([None, None, "They said yes"])
            progress = agent.report_progress(**lease, relayedAnswer=relayed)
            self.deadline[token] = seconds(progress["leaseExpiresAt"])
        elif action == "ask":
            self.deadline[token] = seconds(agent.request_input(**lease, question="Well?")["holdExpiresAt"])
        elif action == "release":
            agent.release_task(**lease)
            self.deadline[token] = 0
        else:
            self.complete(agent, lease)
        assert self.clock.now < alive_until, f"{action} was accepted from a lapsed lease"

    def complete(self, agent, lease):
        outcome = f"{self.random.choice(['good', 'bad'])} {self.random.random()}"
        step = self.random.choice([None, "Ship", "Ship"])
        try:
            done = agent.complete_task(**lease, outcome=outcome, nextStep=step)
        except Refused as refusal:
            self.receipts.add(refusal.body["receiptId"])
            raise
        self.receipts.add(done["receiptId"])
        self.deadline[lease["leaseToken"]] = 0
        if approval := self.approval_of_run.get(lease["runId"]):
            assert approval not in self.used, "an approval was used twice"
            self.used.add(approval)

    def item(self, *kinds):
        return self.pick([item for item in self.person.get_inbox()["items"] if item["kind"] in kinds], 50)

    def answer(self):
        if item := self.item("question"):
            self.person.answer_question(questionId=item["questionId"], answer=item["itemId"])
            self.answers[item["questionId"]] = (item["taskId"], item["itemId"])
            asked = self.workspace.apply(Tx.get, Question, item["questionId"])
            for _, lease in self.leases:
                if lease["runId"] == asked.run_id and self.deadline[lease["leaseToken"]] > self.clock.now:
                    self.deadline[lease["leaseToken"]] = self.clock.now + 1200

    def review(self):
        if item := self.item("review", "stuck"):
            decision = self.random.choice(["accept", "accept", "accept", "rework", "later", "drop"])
            seen = {"id": item["taskId"], "receiptId": item["receiptId"]}
            self.person.review_task(**seen, decision=decision, note="Again")

    def check(self, tx):
        tasks = {task.id: task for task in table(tx, "tasks", "id, status, parent_id")}

        def with_status(status):
            return Counter(id for id, task in tasks.items() if task.status == status)

        runs = table(tx, "runs", "task_id, state")
        live = Counter(run.task_id for run in runs if run.state in ("active", "held"))
        assert live == with_status("doing"), "each task in doing has one live run, and no other has any"
        items = [item for item in table(tx, "inbox_items") if item.closed_at is None]
        under_review = Counter(item.task_id for item in items if item.kind in ("review", "stuck"))
        assert under_review == with_status("review")

        inbox = self.person.get_inbox(limit=200)
        assert inbox["attention"]["queueSize"] == sum(item["kind"] != "notice" for item in inbox["items"])
        assert self.receipts == {receipt.id for receipt in table(tx, "receipts", "id")}
        questions = table(tx, "questions")
        assert self.answers == {q.id: (q.task_id, q.answer) for q in questions if q.state == "answered"}
        assert {item.question_id for item in items} - {None} == {q.id for q in questions if q.state == "open"}

        links = table(tx, "dependencies")
        blocked = {link.task_id for link in links if tasks[link.depends_on_id].status != "done"}
        blocked |= {task.parent_id for task in tasks.values() if task.status not in ("done", "dropped")}
        blocked |= {question.task_id for question in questions if question.state == "open"}
        assert {row.task_id for row in table(tx, "ready_tasks")} == with_status("todo").keys() - blocked
        counts = Counter(self.person.get_board_state(limit=0)["counts"])
        assert +counts == Counter(task.status for task in tasks.values())


def test_the_invariants_hold_whatever_happens(board, clock):
    logged = set()
    for seed in range(4):
        simulation = Simulation(Workspace(board), clock, seed)
        simulation.create()
        for _ in range(STEPS):
            simulation.step()
            with board.transaction(simulation.workspace.id, write=False) as tx:
                simulation.check(tx)
        logged |= {event.type for event in simulation.workspace.apply(table, "events", "type")}
    rare = {"run.stale", "receipt.late", "question.answered", "question.relayed"}
    rare |= {"approval.used", "approval.lapsed"}
    assert rare <= logged, "the walks were too tame"
