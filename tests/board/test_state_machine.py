"""Random agents, people and clock jumps walk the lifecycle's table. SEED=n repeats a walk that failed."""

import os
import random
import secrets
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import partial

import pytest

from claimboard.board.core import readiness
from claimboard.board.core.lifecycle import BY_HAND, Cause, IllegalMove
from claimboard.board.loop import receipts
from claimboard.board.storage.tables.tasks import STATUSES
from claimboard.board.timers import claim_timers
from claimboard.cli.client import Refused
from tests.board.lifecycle_model import Model
from tests.support.landing import PretendRunner, keys, new_hash
from tests.support.workspace import Workspace, lease_of, refused

STEPS = 120
FIXED_SEEDS = range(24)
TEXT_CHECK = [{"kind": "text", "contains": "good"}]
RARE_EVENTS = {"run.stale", "receipt.late", "question.answered", "question.relayed", "approval.used"}
ROUTES = (Cause.FINISH, Cause.AWAIT_SUBTASKS, Cause.NEED_REVIEW, Cause.QUEUE)
EVERY_MOVE = {(source, cause) for cause in Cause for source in cause.sources}


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def table(tx, name, columns="*"):
    return tx.all(f"SELECT {columns} FROM {name} WHERE workspace_id = :workspace")


class Walk:
    """Each action is one call, which the model watches. The other checks use what callers were told, and the rows."""

    def __init__(self, board, clock, seed):
        self.workspace, self.clock, self.random = Workspace(board), clock, random.Random(seed)
        self.person, self.agents = self.workspace.person, [self.workspace.agent, self.workspace.rival]
        self.model = Model(self.workspace)
        self.keys, self.leases, self.receipts, self.answers = [], {}, set(), {}
        self.deadline = {}  # By lease token: the last one that its holder, or an answer, was given.
        self.approval_of_run, self.used = {}, set()
        self.runner, self.in_repository = PretendRunner(self.workspace), set()
        self.person.set_spend_limit(usdPerTask=1)
        self.person.set_attention_limit(items=12, minutes=1000)

    def go(self):
        self.create(None)
        for _ in range(STEPS):
            key = self.random.choice(self.keys[-5:])
            for action in self.plan():
                with suppress(Refused):
                    key = action(key) or key
            with self.workspace.board.transaction(self.workspace.id, write=False) as tx:
                self.check(tx)

    def plan(self):
        """Single calls seldom lead far into the table, so most steps head somewhere and then do anything."""
        new, fail = partial(self.create, plain=True), [self.start, self.release]
        submit = [new, self.start, partial(self.complete, step="Ship"), self.run_checks]
        approve = [*submit, partial(self.review, decision="accept")]
        leads = [
            [],
            [],
            [self.move],
            [self.start],
            [new],
            [new, self.start],
            submit[:-1],
            submit,
            [new, *fail * 5],
        ]
        leads += [[new, self.start, self.ask], [*submit[:-1], self.run_checks, self.review], approve]
        leads += [[*approve, *fail, self.meet_a_runner], [*approve, self.start, self.complete]]
        leads += [[new, self.start, self.ask, self.progress]]
        leads += [[new, self.start, self.overspend], [new, *fail, self.overspend]]
        leads += [[new, self.start, self.add_subtask, self.complete, self.run_checks]]
        restore = [partial(self.move, status="dropped"), partial(self.move, status="todo")]
        leads += [[*submit, *restore], [new, self.start, self.ask, partial(self.move, status="doing")]]
        commit = [partial(new, project="shop"), self.start, self.complete]
        queue = [*commit, self.run_checks, self.verify, self.accept]
        fail_verify = [self.start, self.complete, partial(self.verify, result="failed")]
        leads += [
            commit,
            [*commit, *restore],
            queue,
            queue,
            [*queue, self.land],
            [commit[0], *fail_verify * 5],
        ]
        leads += [[commit[0], *fail_verify * 4, *queue[1:], partial(self.land, outcome="conflict")]]
        leads += [[*commit[:2], partial(self.complete, step="Ship"), *queue[3:], self.land]]
        anything = [
            self.verify,
            self.land,
            self.create,
            self.relink,
            self.wait,
            self.run_timers,
            self.run_checks,
            self.start_best,
        ]
        anything += [
            self.start,
            self.progress,
            self.ask,
            self.answer,
            self.release,
            self.complete,
            self.review,
        ]
        anything += [self.move_as_agent, self.start, self.complete, *[self.move] * 8]
        if self.random.random() < 0.2:
            meanwhile = self.random.choice(
                [self.add_subtask, partial(self.move, status="backlog"), self.progress]
            )
            lapse = [partial(self.wait, hours=72), self.run_timers]
            return [*approve, *self.random.choice([[], fail]), meanwhile, *lapse]
        return [*self.random.choice(leads), *self.random.choices(anything, k=2)]

    def create(self, other, plain=False, parent=None, project=None):
        """A plain task has no links, and needs a review more often than not."""
        depends_on = []
        if other and not (plain or parent):
            parent, depends_on = self.random.choice([(other, []), (None, [other]), (None, [])])
        status = "todo" if plain else self.random.choice(["todo", "todo", "backlog"])
        fields = {"title": "A task", "status": status, "parent": parent, "dependsOn": depends_on}
        fields |= {"project": project or ("other" if parent else None)}
        fields |= {"needsReview": self.random.random() < 0.7, "checks": self.random.choice([[], TEXT_CHECK])}
        [created] = self.random.choice([self.person, *self.agents]).create_tasks(tasks=[fields])["tasks"]
        self.model.add(created, status, parent, depends_on)
        self.keys.append(created["key"])
        if project:
            self.in_repository.add(created["key"])
        return created["key"]

    def add_subtask(self, key):
        self.create(key, parent=key)

    def relink(self, key):
        other, editor = self.random.choice(self.keys[-8:]), self.random.choice([self.person, *self.agents])
        change = self.random.choice([{"dependsOn": []}, {"dependsOn": [other]}, {"parent": other}])
        with self.model.expecting(key):
            editor.update_task(id=key, **change)
        self.model.parent[key] = change.get("parent", self.model.parent[key])
        self.model.depends_on[key] = change.get("dependsOn", self.model.depends_on[key])

    def move(self, key, status=None):
        """A person may make every move by hand that the table has, and no other. Untried ones come first."""
        before = self.model.status[key]
        untried = [to for to, cause in BY_HAND.items() if (before, cause) in EVERY_MOVE - self.model.walked]
        status = status or self.random.choice(untried or STATUSES)
        causes = [BY_HAND[status]] if status in BY_HAND and status != before else []
        if (before, status) == ("dropped", "todo"):
            causes += [Cause.RESTORE_REVIEW, Cause.RESTORE_PROPOSAL, Cause.RESTORE_CHANGE]
        if before == status == "doing" and self.person.get_task(id=key)["task"]["assignee"] != self.person.id:
            causes = [Cause.TAKE_OVER]
        try:
            with self.model.expecting(key, *causes):
                self.person.update_task(id=key, status=status)
        except Refused:
            if causes:
                pytest.fail(f"a person could not move a task from {before} to {status}")
        else:
            assert causes or status == before

    def move_as_agent(self, key):
        before, status = self.model.status[key], self.random.choice(STATUSES)
        with self.model.expecting(key, Cause.PARK, Cause.OFFER, Cause.DROP, optional=status == before):
            self.random.choice(self.agents).update_task(id=key, status=status)
        assert before in ("backlog", "todo", status)

    def wait(self, _, hours=None):
        self.clock.advance(minutes=60 * hours if hours else self.random.choice([1, 10, 19, 20, 60, 72 * 60]))

    def run_timers(self, _):
        claims = f"SELECT * FROM ({claim_timers.OPEN_CLAIMS}) c WHERE workspace_id = :workspace ORDER BY id"
        with self.model.expecting(None):
            for run in self.workspace.rows(claims):
                self.workspace.apply(claim_timers.settle, run.id)

    def run_checks(self, key):
        if key in self.leases:
            causes = ROUTES if self.model.status[key] == "verifying" else []
            with self.model.expecting(key, *causes, optional=key in self.in_repository):
                self.workspace.apply(receipts.finish_checks, self.leases[key][-1][1]["runId"], {})

    def verify(self, key, result="passed"):
        causes = (
            (Cause.RETURN, Cause.KEEP_RETURNING) if result == "failed" else (Cause.NEED_REVIEW, Cause.QUEUE)
        )
        with self.model.expecting(key, *causes, optional=result == "passed"):  # Other checks may be left.
            self.runner.verify(key, result)

    def accept(self, key):
        if self.model.status[key] == "review":
            self.review(key, "accept")

    def land(self, _, outcome=None):
        """Tries each change in the queue by itself."""
        while "landing" in self.model.status.values():
            turn = self.runner.take_batch(1)
            [key] = keys(turn)
            if (outcome or self.random.choice(["landed", "landed", "conflict"])) == "conflict":
                with self.model.expecting(key, Cause.RETURN, Cause.KEEP_RETURNING):
                    self.runner.report(turn, conflicting=[key])
            else:
                with self.model.expecting(key, Cause.LAND, Cause.LAND_AND_GO_ON):
                    self.runner.report(turn)

    def start_best(self, _):
        return self.start(None)

    def start(self, key):
        agent, resume = self.random.choice(self.agents), bool(key) and self.random.random() < 0.5
        try:
            with self.model.expecting(key, Cause.CLAIM, optional=self.model.status.get(key) == "doing"):
                claim = agent.start_task(id=key, resume=resume)
        except Refused as refusal:
            if key and self.model.is_ready(key) and refusal.code != "attention_queue_full":
                pytest.fail(f"a ready task was refused with {refusal.code}")
            raise
        key = claim["task"]["key"]
        earlier = [lease for _, lease in self.leases.setdefault(key, []) if lease["runId"] == claim["runId"]]
        for lease in earlier:
            self.deadline[lease["leaseToken"]] = 0
        self.leases[key].append((agent, lease_of(claim)))
        self.deadline[claim["leaseToken"]] = seconds(claim["leaseExpiresAt"])
        if approval := claim["approval"]:
            assert approval["approvalId"] not in self.used, "an approval was handed out after its use"
            has_lapsed = seconds(approval["expiresAt"]) <= self.clock.now
            assert earlier or not has_lapsed, "a lapsed approval was handed out"
            is_repeat = approval["approvalId"] in self.approval_of_run.values()
            assert approval["mayBeHalfDone"] or not is_repeat, "a step was handed out twice unmarked"
            self.approval_of_run[claim["runId"]] = approval["approvalId"]
        given = {answer["questionId"] for answer in claim["answers"]}
        assert {id for id, (task, _) in self.answers.items() if task == claim["task"]["id"]} <= given
        return key

    def meet_a_runner(self, key):
        """A runner that asks for a step that was handed out before sends it to people."""
        approvals = self.person.get_task(id=key)["approvals"]
        begun = [one for one in approvals if one["approvalId"] in self.approval_of_run.values()]
        if self.model.is_ready(key) and any(one["state"] == "open" for one in begun):
            with self.model.expecting(key, Cause.HALT_MIDWAY), refused("step_half_done"):
                self.workspace.agent.start_turn(id=key)

    def as_holder(self, key, operation, *causes, **arguments):
        """Calls with the task's latest lease, or now and then an earlier one. Gives the lease and the answer."""
        if key not in self.leases:
            raise Refused({"error": "never_claimed", "message": "", "hint": ""})
        leases = self.leases[key]
        agent, lease = self.random.choice(leases) if self.random.random() < 0.05 else leases[-1]
        with self.model.expecting(key, *causes):
            answer = agent.call(operation, **lease, **arguments)
        assert self.clock.now < self.deadline[lease["leaseToken"]], f"{operation} took a lapsed lease"
        until = answer.get("leaseExpiresAt") or answer.get("holdExpiresAt")
        self.deadline[lease["leaseToken"]] = seconds(until) if until else 0
        return lease, answer

    def progress(self, key):
        self.as_holder(key, "report_progress", relayedAnswer=self.random.choice([None, "They said yes"]))

    def overspend(self, key):
        if key in self.leases and self.model.status[key] in ("todo", "doing"):
            agent, lease = self.leases[key][-1]
            with self.model.expecting(key, Cause.OVERSPEND):
                agent.report_usage(**lease, costUsd=1)
            self.deadline[lease["leaseToken"]] = 0

    def ask(self, key):
        self.as_holder(key, "request_input", question="Well?")

    def release(self, key):
        self.as_holder(key, "release_task", Cause.GIVE_BACK, Cause.GET_STUCK)

    def complete(self, key, step=None):
        outcome = f"{self.random.choice(['good', 'good', 'bad'])} {self.random.random()}"
        causes = (Cause.START_CHECKS, *ROUTES)
        artifacts = [{"kind": "commit", "uri": new_hash()}] if key in self.in_repository else []
        try:
            lease, done = self.as_holder(
                key, "complete_task", *causes, outcome=outcome, nextStep=step, artifacts=artifacts
            )
        except Refused as refusal:
            self.receipts |= {refusal.body["receiptId"]} if key in self.leases else set()
            raise
        self.receipts.add(done["receiptId"])
        if approval := self.approval_of_run.get(lease["runId"]):
            assert approval not in self.used, "an approval was used twice"
            self.used.add(approval)

    def item(self, key, *kinds):
        items = [
            item for later in (False, True) for item in self.person.get_inbox(later=later, limit=200)["items"]
        ]
        return next((item for item in items if item["key"] == key and item["kind"] in kinds), {})

    def answer(self, key):
        if item := self.item(key, "question"):
            with self.model.expecting(key):
                self.person.answer_question(questionId=item["questionId"], answer=item["itemId"])
            self.answers[item["questionId"]] = (item["taskId"], item["itemId"])
            [asked] = self.workspace.rows(
                "SELECT run_id FROM questions WHERE id = :id", id=item["questionId"]
            )
            for _, lease in self.leases[key]:
                if lease["runId"] == asked.run_id and self.deadline[lease["leaseToken"]] > self.clock.now:
                    self.deadline[lease["leaseToken"]] = self.clock.now + 1200

    def review(self, key, decision=None):
        """Accepting and sending back are refused exactly when the table has no such move."""
        item, before = self.item(key, "review", "stuck", "proposal"), self.model.status[key]
        approves = bool(decision) or self.random.random() < 0.5
        decision = decision or self.random.choice(["accept", "accept", "rework", "later", "drop"])
        accepting = (
            Cause.APPROVE if approves and (item.get("receipt") or {}).get("nextStep") else Cause.ACCEPT
        )
        change = (item.get("receipt") or {}).get("change") or {}
        if change.get("state") == "verified":
            accepting = Cause.QUEUE
        cause = {"accept": accepting, "rework": Cause.REWORK, "drop": Cause.DROP}.get(decision)
        if item.get("kind") == "proposal" and cause in (Cause.ACCEPT, Cause.DROP):
            cause = None  # It is declined, and the task stays done.
        seen = {"id": key, "receiptId": item.get("receiptId"), "approveNextStep": approves}
        try:
            with self.model.expecting(key, *filter(None, [cause])):
                self.person.review_task(**seen, decision=decision, note="Again")
        except Refused as refusal:
            if item and not (refusal.code == "cannot_land" and key in self.in_repository):
                pytest.fail(f"{decision} was refused for a {item['kind']} on a task that is {before}")

    def check(self, tx):
        tasks = table(tx, "tasks", "id, number, status, assignee_id, needs_review, review_foreseen_at")
        assert {f"T-{task.number}": task.status for task in tasks} == self.model.status
        ready = {task.id for task in tasks if self.model.is_ready(f"T-{task.number}")}
        assert {row.task_id for row in table(tx, "ready_tasks")} == ready

        queued = Counter(change.task_id for change in table(tx, "changes") if change.state == "queued")
        assert queued == Counter(task.id for task in tasks if task.status == "landing")

        runs = table(tx, "runs", "task_id, state")
        live = Counter(run.task_id for run in runs if run.state in ("active", "held"))
        claimed = Counter(t.id for t in tasks if t.status == "doing" and t.assignee_id != self.person.id)
        assert live == claimed, "each task that an agent is doing has one live run, and no other has any"
        items = [item for item in table(tx, "inbox_items") if item.closed_at is None]
        under_review = Counter(item.task_id for item in items if item.kind in ("review", "stuck"))
        assert under_review == Counter(task.id for task in tasks if task.status == "review")
        proposing = Counter(item.task_id for item in items if item.kind == "proposal")
        assert proposing <= Counter(task.id for task in tasks if task.status == "done")

        inbox = self.person.get_inbox(limit=200)
        verifying = [task for task in tasks if task.status == "verifying"]
        assert all(task.review_foreseen_at for task in verifying if task.needs_review)
        counted = sum(item["kind"] not in ("proposal", "notice") for item in inbox["items"])
        nearing = sum(bool(task.review_foreseen_at) for task in verifying)
        assert inbox["attention"]["queueSize"] == counted + nearing
        assert self.receipts == {receipt.id for receipt in table(tx, "receipts", "id")}
        questions = table(tx, "questions")
        assert self.answers == {q.id: (q.task_id, q.answer) for q in questions if q.state == "answered"}
        assert {item.question_id for item in items} - {None} == {q.id for q in questions if q.state == "open"}
        counts = Counter(self.person.get_board_state(limit=0)["counts"])
        assert +counts == Counter(task.status for task in tasks)
        self.clear_the_inbox(inbox)

    def clear_the_inbox(self, inbox):
        """Now and then, so that the attention limit is met but does not end the walk."""
        if inbox["attention"]["full"] and self.random.random() < 0.5:
            for item in inbox["items"]:
                if item["kind"] != "notice":
                    self.answer(item["key"]) if item["kind"] == "question" else self.review(item["key"])


def walk(board, clock, seeds):
    """Gives the moves that were made, and the types of event that were logged. It stops once it has seen all."""
    walked, logged = set(), set()
    for seed in seeds:
        print(f"SEED={seed}")
        one = Walk(board, clock, seed)
        one.go()
        walked |= one.model.walked
        logged |= {event.type for event in one.workspace.apply(table, "events", "type")}
        if walked == EVERY_MOVE and logged >= RARE_EVENTS:
            break
    return walked, logged


# The table is the same for both databases, and a walk takes five times as long on PostgreSQL.
ON_SQLITE = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)


@ON_SQLITE
@pytest.mark.timeout(600)
def test_fixed_walks_keep_to_the_table_and_make_every_move_in_it(board, clock):
    walked, logged = walk(board, clock, FIXED_SEEDS)
    assert walked == EVERY_MOVE
    assert logged >= RARE_EVENTS, "the walks were too tame"


def test_a_fixed_and_a_fresh_walk_keep_to_the_table(board, clock):
    walked, _ = walk(board, clock, [FIXED_SEEDS[0], int(os.environ.get("SEED") or secrets.randbits(32))])
    assert ("todo", Cause.CLAIM) in walked


@ON_SQLITE
@pytest.mark.parametrize(
    ("overlooked", "objection"),
    [
        ("backlog", "LAPSE does not move a task that is backlog"),
        ("todo", "LAPSE moved a task that was not ready"),
    ],
)
def test_the_walks_find_a_lapse_that_finishes_what_is_not_finished(
    board, clock, monkeypatch, overlooked, objection
):
    is_ready = readiness.is_ready
    monkeypatch.setattr(
        readiness, "is_ready", lambda tx, task: task.status == overlooked or is_ready(tx, task)
    )
    with pytest.raises((IllegalMove, AssertionError), match=objection):
        walk(board, clock, FIXED_SEEDS)
