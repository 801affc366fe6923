"""What a pause or a limit is set on: a project, an agent, or the whole workspace."""

from difflib import get_close_matches
from typing import Self

from pydantic import Field, model_validator

from claimboard.board.basics.refusals import Refusal, invalid, not_found
from claimboard.board.basics.shapes import Id, Input, Name, Output, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import controls, ledger, members
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.transaction import Tx

MOST_CONTROLS = 1000


class Scoped(Write):
    project: Name | None = None
    agent_id: Id | None = Field(None, description="An agent's id or name. With neither, it is the workspace")

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if self.project and self.agent_id:
            raise invalid("agentId", "does not go with project", "Pass one of them, or neither.")
        return self


class ControlView(Output):
    project: str | None
    agent_id: str | None
    agent_name: str | None
    paused_at: Time | None
    paused_by_name: str | None
    usd_per_day: float | None
    usd_per_task: float | None
    today: ledger.Usage
    stops_work: str | None = Field(description="Why nothing starts here now")


def spent_today(tx: Tx, control: Control) -> ledger.Amounts:
    dimension: ledger.Dimension = (
        "agent" if control.agent_id else "project" if control.project else "workspace"
    )
    return ledger.spent(tx, dimension, control.agent_id or control.project or "", ledger.day_of(tx)[0])


def view(tx: Tx, control: Control) -> ControlView:
    is_stopping = control.paused_at is not None or (control.spent_until or 0) > tx.now
    return ControlView(
        project=control.project,
        agent_id=control.agent_id,
        agent_name=tx.name_of(control.agent_id),
        paused_at=control.paused_at,
        paused_by_name=tx.name_of(control.paused_by),
        usd_per_day=None if control.per_day is None else ledger.dollars(control.per_day),
        usd_per_task=None if control.per_task is None else ledger.dollars(control.per_task),
        today=ledger.usage(spent_today(tx, control)),
        stops_work=controls.why(tx, control) if is_stopping else None,
    )


def _all(tx: Tx) -> list[Control]:
    return tx.all("SELECT * FROM controls WHERE workspace_id = :workspace ORDER BY id")


def control_of(tx: Tx, scope: Scoped) -> Control:
    """It is made if it is missing. `save` removes one that holds nothing."""
    agent = members.resolve(tx, scope.agent_id, "agentId") if scope.agent_id else None
    if agent and agent.kind != "agent":
        raise invalid("agentId", f"{agent.name} is a person", "Name an agent.")
    existing, wanted = _all(tx), (scope.project, agent.id if agent else None)
    if control := next((each for each in existing if (each.project, each.agent_id) == wanted), None):
        return control
    if scope.project:
        _refuse_a_slip(tx, scope.project)
    if len(existing) >= MOST_CONTROLS:
        raise Refusal(
            "too_large", f"A workspace has {MOST_CONTROLS:,} pauses and limits at most.", "Remove some."
        )
    made: Control = tx.insert(Control, id=new_id("ctl"), project=wanted[0], agent_id=wanted[1])
    return made


def _refuse_a_slip(tx: Tx, name: str) -> None:
    """A limit may come before a project's first task. But one on `Shop` would leave `shop` running unseen."""
    known = tx.column(
        """SELECT project FROM task_counts WHERE workspace_id = :workspace AND total > 0
           UNION SELECT name FROM projects WHERE workspace_id = :workspace"""
    )
    spellings = {each.casefold(): each for each in known}
    if name not in known and (near := get_close_matches(name.casefold(), spellings, n=1, cutoff=0.85)):
        raise not_found(
            "project", name, f"Did you mean {spellings[near[0]]}? If it is new, give it a task first."
        )


def save(tx: Tx, control: Control) -> ControlView:
    """Runners that wait look again."""
    if control.paused_at is None and control.per_day is None and control.per_task is None:
        tx.run("DELETE FROM controls WHERE id = :id", id=control.id)
    for agent_id in tx.column(
        "SELECT DISTINCT agent_id FROM runners WHERE workspace_id = :workspace AND listening_until > :now"
    ):
        tx.wake(agent_id)
    return view(tx, control)


class Controls(Output):
    controls: list[ControlView]


@operation(Who.ANYONE)
def list_controls(tx: Tx, args: Input) -> Controls:
    """What is paused, and each spend limit with what has been spent under it today."""
    return Controls(controls=[view(tx, control) for control in _all(tx)])
