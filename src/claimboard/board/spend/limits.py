"""Spend limits. Only a turn that has already begun can take the spending past one."""

from typing import Annotated

from pydantic import Field

from claimboard.board.calls.operations import operation
from claimboard.board.core import controls, events, inbox, incidents, ledger
from claimboard.board.policy.roles import Who
from claimboard.board.spend import scopes
from claimboard.board.spend.scopes import ControlView, Scoped
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.transaction import Tx

Dollars = Annotated[float | None, Field(ge=0.000001, le=10**9)]


class SetSpendLimit(Scoped):
    usd_per_day: Dollars = None
    usd_per_task: Dollars = None


@operation(Who.OWNER)
def set_spend_limit(tx: Tx, args: SetSpendLimit) -> ControlView:
    """Limit what the workspace, a project or an agent spends in a day, or on one task. null removes a limit. At the
    day's limit no work starts until the day ends. A task at its limit goes to the Inbox."""
    control = scopes.control_of(tx, args)
    for name in ("per_day", "per_task"):
        if f"usd_{name}" in args.model_fields_set:
            usd = getattr(args, f"usd_{name}")
            tx.update(Control, control, **{name: None if usd is None else ledger.millionths(usd)})
    _check_day(tx, control)
    shown = scopes.save(tx, control)
    facts = shown.model_dump(by_alias=False, include={"project", "agent_id", "usd_per_day", "usd_per_task"})
    events.log(tx, "spend.limit_set", **facts)
    return shown


def check_days(tx: Tx, agent_id: str, project: str | None) -> None:
    for control in controls.over(tx, agent_id, project):
        _check_day(tx, control)


def _check_day(tx: Tx, control: Control) -> None:
    is_spent = control.per_day is not None and scopes.spent_today(tx, control)["cost"] >= control.per_day
    was_spent = (control.spent_until or 0) > tx.now
    if is_spent == was_spent:
        return
    inbox.withdraw_notice(tx, control.notice_id)
    tx.update(Control, control, spent_until=ledger.day_of(tx)[1] if is_spent else None, notice_id=None)
    if is_spent:
        events.log(tx, "spend.limit_reached", project=control.project, agent_id=control.agent_id)
        incidents.note(tx, "halted", control.id, controls.limit_reached(tx, control), "/settings/limits")
        until = "No work starts there until the day ends, or the owner raises the limit."
        notice = inbox.notice(tx, f"{controls.limit_reached(tx, control)} {until}")
        tx.update(Control, control, notice_id=notice.id)
