"""Pauses and spend limits: which of them hold now, and the refusal of each. spend/ sets them."""

import math
from typing import Literal, NamedTuple

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import as_time
from claimboard.board.core import ledger, tasks
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

PAUSED, SPEND_LIMIT = "paused", "spend_limit"
STOPS = "(c.paused_at IS NOT NULL OR c.spent_until > :now)"
# These select from around the row `t`: the controls `c` over that task and the caller.
OVER_THE_TASK = """controls c WHERE c.workspace_id = :workspace
    AND (c.project IS NULL OR c.project = t.project) AND coalesce(c.agent_id, :me) = :me"""
IS_PAST_ITS_LIMIT = """c.per_task + coalesce(t.forgiven_cost, 0) <= (SELECT cost FROM usage_sums
    WHERE workspace_id = :workspace AND dimension = 'task' AND subject = t.id AND hour = 0)"""


class Stops(NamedTuple):
    """The controls that stop work now, pauses first."""

    controls: list[Control]

    def first(self, agent_id: str | None, project: str | None) -> Control | None:
        return next((each for each in self.controls if covers(each, agent_id, project)), None)

    @property
    def projects(self) -> set[str]:
        return {each.project for each in self.controls if each.project}


def stops(tx: Tx) -> Stops:
    statement = f"SELECT * FROM controls c WHERE workspace_id = :workspace AND {STOPS} ORDER BY id"
    return Stops(sorted(tx.all(statement), key=lambda each: each.paused_at is None))


def covers(control: Control, agent_id: str | None, project: str | None) -> bool:
    return control.agent_id in (None, agent_id) and control.project in (None, project)


def over(tx: Tx, agent_id: str | None, project: str | None) -> list[Control]:
    return tx.all(
        """SELECT * FROM controls WHERE workspace_id = :workspace
             AND (project IS NULL OR project = :project) AND (agent_id IS NULL OR agent_id = :agent)""",
        project=project,
        agent=agent_id,
    )


def scope_of(tx: Tx, control: Control) -> str:
    if control.agent_id:
        return f"The agent {tx.name_of(control.agent_id)}"
    return f"The project {control.project}" if control.project else "The workspace"


def why(tx: Tx, control: Control) -> str:
    if control.paused_at is not None:
        return f"{scope_of(tx, control)} was paused by {tx.name_of(control.paused_by)}."
    return limit_reached(tx, control)


def limit_reached(tx: Tx, control: Control) -> str:
    return f"{scope_of(tx, control)} has reached its limit of {ledger.in_words(control.per_day or 0)} a day."


def state(tx: Tx, control: Control) -> tuple[Literal["paused", "over_budget"], str, float | None]:
    """Of an agent or a runner that it stops: with the reason, and until when."""
    if control.paused_at is not None:
        return "paused", why(tx, control), None
    return "over_budget", why(tx, control), control.spent_until


def refusal(tx: Tx, control: Control) -> Refusal:
    if control.paused_at is not None:
        return Refusal(PAUSED, why(tx, control), "Start nothing new there until a person resumes it.")
    until = control.spent_until or tx.now
    return Refusal(
        SPEND_LIMIT,
        why(tx, control),
        "Start nothing new there until the day ends, or the owner raises the limit.",
        resets_at=as_time(until),
        retry_after_seconds=math.ceil(until - tx.now),
    )


def require_running(tx: Tx, project: str | None) -> Stops:
    """For what is about to start work in a project, or anywhere."""
    found = stops(tx)
    if control := found.first(tx.caller.id, project):
        raise refusal(tx, control)
    return found


def stopping(tx: Tx, task: Task) -> Refusal:
    control = stops(tx).first(tx.caller.id, task.project)
    assert control is not None
    return refusal(tx, control)


def allowance(tx: Tx, task: Task, agent_id: str | None) -> tuple[int, int] | None:
    """The lowest limit for a task that applies, and what is left of it."""
    limit = min(
        (each.per_task for each in over(tx, agent_id, task.project) if each.per_task is not None),
        default=None,
    )
    if limit is None:
        return None
    return limit, limit + (task.forgiven_cost or 0) - ledger.spent(tx, "task", task.id)["cost"]


def overspent(tx: Tx, task: Task) -> Refusal:
    message = f"{tasks.key(task)} has cost as much as a task may."
    return Refusal(
        SPEND_LIMIT, message, "A person decides, in the Inbox. Take another task.", task_id=task.id
    )
