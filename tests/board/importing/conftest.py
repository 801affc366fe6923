import asyncio
from contextlib import contextmanager

import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import parse
from claimboard.board.transfer.exporting.writing import write_export
from claimboard.board.transfer.importing import staging
from claimboard.board.transfer.importing.files import FileOptions, plan_import
from claimboard.cli.client import Refused
from tests.support.attachments import PNG, attach
from tests.support.landing import PretendRunner


@contextmanager
def as_a_client_sees_it():
    try:
        yield
    except Refusal as refusal:
        raise Refused(refusal.as_json()) from None


class Files:
    """What the two routes do, in this process."""

    def __init__(self, folder):
        self._path = folder / "export"

    def export(self, workspace, format="jsonl"):
        write_export(workspace.board, workspace.person.caller, format, self._path)
        return self._path.read_bytes()

    def plan(self, workspace, data, **options):
        data = data.encode() if isinstance(data, str) else data
        with as_a_client_sees_it():
            return plan_import(workspace.board, workspace.person.caller, data, parse(FileOptions, options))

    def carry_out(self, workspace, plan, after_each=lambda: None):
        async def run():
            async for step in staging.carry_out(workspace.board, workspace.person.caller, plan):
                after_each()
                last = step
            return last.model_dump()

        with as_a_client_sees_it():
            return asyncio.run(run())

    def bring(self, workspace, data, **options):
        return self.carry_out(workspace, self.plan(workspace, data, **options))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Batches hold two items, so that a few tasks take the path of very many."""
    monkeypatch.setattr("claimboard.board.transfer.importing.plans.BATCH_ITEMS", 2)
    return Files(tmp_path)


@pytest.fixture
def busy(board, workspace, person, agent, rival):
    """With `landed`, a workspace with a row in every exported table. Returns its secrets."""
    builder = workspace.member("agent", "builder")
    person.import_tasks(text="- [ ] Parent\n  - [ ] Child\u2028é\n- [x] Finished")
    person.update_task(id="T-1", comment="Mind the gap", labels=["a"], dueAt="2031-01-01", dependsOn=["T-3"])
    person.record_decision(text="Use tabs", reason="Taste", taskId="T-1")
    lease = builder.claim(person.add("Reviewed", needsReview=True, project="p"))
    builder.report_usage(**lease, costUsd=1)
    attach(board, builder, PNG, name="shot.png", taskId="T-4")
    receipt = builder.complete_task(**lease, outcome="Drafted", nextStep="Publish", learnings=["Go slowly"])
    person.review_task(id="T-4", receiptId=receipt["receiptId"], decision="accept")
    held = agent.claim(person.add("Asked", checks=[{"kind": "text", "contains": "ok"}]))
    agent.report_usage(**held, model="homegrown", inputTokens=5, outputTokens=3, cachedTokens=2)
    agent.report_usage(**held, model="claude-sonnet-4-5", inputTokens=1000)
    person.set_spend_limit(project="p", usdPerDay=10, usdPerTask=5)
    agent.request_input(**held, question="Which?", options=["This", "That"])
    person.update_task(id="T-2", parent=person.add("Younger than its subtask", reservedFor=rival.id))
    builder.agent_update(description="Builds")
    agent.agent_update(description="Asks")
    person.send_message(recipient=rival.id, text="Plan it")
    turn = rival.next_turn(runnerId="first", running=[], waitSeconds=0)["turn"]
    in_turn = asyncio.run(board.authenticate(turn["token"]))
    board.perform(in_turn, "create_tasks", {"tasks": [{"title": "Made in a turn"}]})
    board.perform(in_turn, "agent_trigger", {"recipient": builder.id, "task": "Help me"})
    rival.report_usage(turnId=turn["turnId"], costUsd=0.25)
    hashes = workspace.rows("SELECT token_hash FROM runs UNION SELECT token_hash FROM credentials")
    tokens = [person.token, agent.token, lease["leaseToken"], held["leaseToken"], turn["token"]]
    return tokens + [row.token_hash for row in hashes if row.token_hash]


@pytest.fixture
def landed(workspace):
    """The rows of a repository's tables."""
    runner = PretendRunner(workspace, workspace.member("agent", "lander"))
    runner.queue()
    runner.land()
