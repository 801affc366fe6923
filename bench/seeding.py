"""Fills a board through its own rules, in this process, since 100,000 calls over HTTP would take minutes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bench.product import DESCRIPTION, OUTCOME, PROGRESS, title
from claimboard.board.basics.shapes import parse
from claimboard.board.catalog import OPERATIONS
from claimboard.board.storage.transaction import Tx
from tests.support.workspace import Member, Workspace

BATCH = 200
# Landmarks of a grown board.
BUSY = "T-1"  # Has a comment for every 10 tasks, and a finished run for every 100.
EPIC = "T-2"  # Is the parent of one task in 10.
WORDY = "T-3"  # Is done, so no claim has to carry the long description that a story gives it.
CHAIN_STEP = 5  # Every fifth task waits for the fifth before it. They are urgent, so they head the order.


def plain_task(number: int) -> dict[str, Any]:
    return {"title": title(number), "description": DESCRIPTION}


def _tangled_task(number: int) -> dict[str, Any]:
    task = plain_task(number) | {"project": f"project-{number % 7}", "labels": [f"label-{number % 11}"]}
    if number % CHAIN_STEP == 0 and number > CHAIN_STEP:
        return task | {"priority": "urgent", "dependsOn": [f"T-{number - CHAIN_STEP}"]}
    return task | {"parent": EPIC} if number % 10 == 7 else task


def apply(tx: Tx, name: str, /, *prepared: Any, **arguments: Any) -> Any:
    operation = OPERATIONS[name]
    return operation.rule(tx, parse(operation.takes, arguments), *prepared)


def _finish(tx: Tx, key: str) -> None:
    claim = apply(tx, "start_task", id=key)
    lease = {"runId": claim.run_id, "leaseToken": claim.lease_token}
    apply(tx, "complete_task", **lease, outcome=OUTCOME, learnings=[PROGRESS[0]])


def add_tasks(
    workspace: Workspace, numbers: range, make: Callable[[int], dict[str, Any]] = plain_task
) -> None:
    for at in range(0, len(numbers), BATCH):
        tasks = [make(number) for number in numbers[at : at + BATCH]]
        workspace.board.perform(workspace.person.caller, "create_tasks", {"tasks": tasks})


@contextmanager
def long_ago(workspace: Workspace, member: Member) -> Iterator[Tx]:
    """A transaction that Temporal is not told of, as if its workflows had passed out of retention."""
    with workspace.board.transaction(member.caller) as tx:
        last = tx.value("SELECT max(id) FROM outbox") or 0
        yield tx
        tx.run("DELETE FROM outbox WHERE id > :last", last=last)


def _add_runs(workspace: Workspace, numbers: range) -> None:
    with long_ago(workspace, workspace.agent) as tx:
        for number in numbers:
            if number % 10 == 3:
                _finish(tx, f"T-{number}")
                apply(tx, "update_task", id=BUSY, comment=title(number))
        apply(tx, "record_decision", text=OUTCOME, taskId=BUSY)
        _finish(tx, BUSY)
    with long_ago(workspace, workspace.person) as tx:
        apply(tx, "update_task", id=BUSY, status="todo")


def _add_threads(workspace: Workspace, count: int) -> None:
    with long_ago(workspace, workspace.agent) as tx:
        for _ in range(count):
            apply(tx, "agent_trigger", recipient=workspace.rival.id, task=DESCRIPTION)
    with long_ago(workspace, workspace.rival) as tx:
        for request in apply(tx, "agent_inbox").messages:
            apply(tx, "agent_reply", threadId=request.thread_id, result=OUTCOME)
    with long_ago(workspace, workspace.agent) as tx:
        apply(tx, "agent_inbox", ack=[reply.message_id for reply in apply(tx, "agent_inbox").messages])


def grow(workspace: Workspace, size: int) -> None:
    """Brings a board to `size` tasks, with chains and histories in proportion."""
    have = workspace.rows("SELECT count(*) AS total FROM tasks WHERE workspace_id = :workspace")[0].total
    for first in range(have + 1, size + 1, 100):
        numbers = range(first, min(first + 100, size + 1))
        add_tasks(workspace, numbers, _tangled_task)
        _add_runs(workspace, numbers)
        _add_threads(workspace, 3)
