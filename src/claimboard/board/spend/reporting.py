"""report_usage: a run says what it has used so far, and the difference goes into the ledger."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import Id, Name, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import ledger, turns
from claimboard.board.core.ledger import MEASURES, Amounts
from claimboard.board.loop import leases, overspending
from claimboard.board.policy.roles import Who
from claimboard.board.runners import turn_leases
from claimboard.board.spend import limits, prices
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.delegation import Tree, TreeTask, Turn
from claimboard.board.storage.tables.spend import UsageReport
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Caller, Tx

MOST_MODELS = 20
TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
Tokens = Annotated[int | None, Field(ge=0, le=10**11)]


class ReportUsage(Write):
    run_id: Id | None = None
    lease_token: Id | None = None
    turn_id: Id | None = Field(
        None, description="For a runner, with its own token, also after the turn has ended"
    )
    model: Name | None = Field(None, description="Each model has totals of its own")
    input_tokens: Tokens = Field(None, description="With those that were cached")
    output_tokens: Tokens = None
    cached_tokens: Tokens = None
    cost_usd: float | None = Field(None, ge=0, le=10**6, description="Left out, it is estimated from prices")


class UsageSoFar(ledger.Usage):
    status: str | None = Field(description="The task's. At its limit it is in review, and the run is over")


@dataclass(frozen=True)
class Source:
    """The turn, or the run outside any turn, whose totals a report gives."""

    id: str
    agent_id: str
    task: Task | None
    run_id: str | None
    tree_id: str | None


def _load_prices(store: Store, caller: Caller, args: ReportUsage) -> None:
    if args.model and args.cost_usd is None:
        prices.of_model(args.model)


@operation(Who.ANYONE, prepare=_load_prices)
def report_usage(tx: Tx, args: ReportUsage, _: None) -> UsageSoFar:
    """Give the tokens and cost of a run so far, with runId and leaseToken, or within a turn with its token alone.
    They are totals, so a repeat adds nothing, and they never go down. Each turn of a run counts from zero."""
    source = _source(tx, args)
    reports: list[UsageReport] = tx.all(
        "SELECT * FROM usage_reports WHERE source_id = :id ORDER BY updated_at, id", id=source.id
    )
    report = _report_for(tx, source, reports, args.model)
    before = ledger.amounts_of([report])
    if args.model and not report.model:
        _enter(tx, source, "", {name: -amount for name, amount in before.items()})
        _enter(tx, source, args.model, before)
        tx.update(UsageReport, report, model=args.model)
    after, is_stated = _totals(report, args)
    added = {name: after[name] - before[name] for name in MEASURES}
    if after["priced"] and any(added.values()):
        added["priced"] = 1  # So that the cost is known in whichever period has this entry.
    tx.update(UsageReport, report, **after, is_stated=is_stated, updated_at=tx.now)
    _enter(tx, source, report.model, added)
    if added["cost"]:
        limits.check_days(tx, source.agent_id, source.task.project if source.task else None)
        if source.task and source.run_id and _is_latest(tx, source.task, source.run_id):
            overspending.halt_if_over(tx, source.task, source.agent_id)
        elif (
            source.task
        ):  # Delegated work, or an earlier run's, is held to the limits of whoever has the task now.
            overspending.halt_if_over(tx, source.task, source.task.assignee_id)
    return UsageSoFar(
        **dict(ledger.usage(ledger.amounts_of(reports))), status=source.task and source.task.status
    )


def _is_latest(tx: Tx, task: Task, run_id: str) -> bool:
    return tx.get(Run, run_id).attempt == task.attempts


def _source(tx: Tx, args: ReportUsage) -> Source:
    if args.turn_id:
        return _of_turn(tx, turn_leases.own(tx, args.turn_id))
    if not (args.run_id or args.lease_token) and tx.caller.is_turn:
        return _of_turn(tx, turns.of_caller(tx))
    if not (args.run_id and args.lease_token):
        raise invalid("leaseToken" if args.run_id else "runId", "is required outside a runner's turn")
    run = leases.named_run(tx, leases.AsHolder(runId=args.run_id, leaseToken=args.lease_token))
    # The cost of a run is often known only once it has ended, when its token may be gone.
    if not leases.has_token(run, args.lease_token) and (leases.is_live(run) or run.agent_id != tx.caller.id):
        raise leases.lost(run)
    if (turn := turns.latest_on(tx, run.id)) and turn.stop != "lease_lost":
        return _of_turn(tx, turn)
    tree = tx.find(TreeTask, run.task_id)
    return Source(run.id, run.agent_id, tx.get(Task, run.task_id), run.id, tree.tree_id if tree else None)


def _of_turn(tx: Tx, turn: Turn) -> Source:
    """Delegated work is charged to the task from which its tree began."""
    task_id = (
        tx.get(Run, turn.run_id).task_id
        if turn.run_id
        else turn.tree_id and tx.get(Tree, turn.tree_id).task_id
    )
    return Source(
        turn.id, turn.agent_id, tx.get(Task, task_id) if task_id else None, turn.run_id, turn.tree_id
    )


def _report_for(tx: Tx, source: Source, reports: list[UsageReport], model: str | None) -> UsageReport:
    """A report that names no model goes on from the last, and the first name is that of what went before."""
    for report in reversed(reports):
        if model is None or report.model in (model, ""):
            return report
    if len(reports) >= MOST_MODELS:
        raise Refusal(
            "too_large", f"A run may report {MOST_MODELS} models.", "Add the others to one of them."
        )
    reports.append(
        tx.insert(UsageReport, id=new_id("use"), source_id=source.id, model=model or "", updated_at=tx.now)
    )
    return reports[-1]


def _totals(report: UsageReport, args: ReportUsage) -> tuple[Amounts, bool]:
    """A stated cost takes the place of an estimate."""
    tokens = {name: max(getattr(report, name), getattr(args, name) or 0) for name in TOKENS}
    totals = dict.fromkeys(MEASURES, 0) | tokens
    if report.is_stated or args.cost_usd is not None:
        cost = max(report.cost - report.estimated, ledger.millionths(args.cost_usd or 0))
        return totals | {"cost": cost, "priced": 1}, True
    if any(tokens.values()) and report.model and (known := prices.of_model(report.model)):
        cost = known.of(**tokens)
        return totals | {"cost": cost, "estimated": cost, "priced": 1}, False
    return totals | {"unpriced_tokens": sum(tokens.values())}, False


def _enter(tx: Tx, source: Source, model: str, amounts: dict[str, Any]) -> None:
    if any(amounts.values()):
        task = source.task
        where = {"task_id": task and task.id, "project": task and task.project, "tree_id": source.tree_id}
        ledger.add(tx, agent_id=source.agent_id, run_id=source.run_id, model=model, **where, **amounts)
