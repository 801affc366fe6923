"""import_tasks: an import that is small enough for one transaction."""

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import indexing
from claimboard.board.policy.roles import Who
from claimboard.board.storage.store import Store
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.transfer.importing import batches
from claimboard.board.transfer.importing.batches import Outcome
from claimboard.board.transfer.importing.plans import Options, Plan, Report, plan_tasks

MAX_LINES = 2_000
MAX_CHARACTERS = 500_000
MAX_TASKS = 1_000


class ImportTasks(Options, Write):
    text: str


def _plan(store: Store, caller: Caller, args: ImportTasks) -> Plan:
    if len(args.text) > MAX_CHARACTERS or max(args.text.count("\n"), args.text.count("\r")) > MAX_LINES:
        raise _too_large(f"{MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters")
    plan = plan_tasks(store, caller, args.text, args)
    if plan.report.created > MAX_TASKS:
        raise _too_large(f"{MAX_TASKS:,} tasks")
    return plan


@operation(Who.PEOPLE, prepare=_plan)
def import_tasks(tx: Tx, args: ImportTasks, plan: Plan) -> Report:
    """Add up to 1,000 tasks, all or none, from a pasted list, CSV, Backlog.md's task files, or the JSON of GitHub,
    Trello, Beads or Task Master. Those that were imported before are skipped. columns names a table's columns,
    each as FIELD=NAME. Larger files go to POST /api/v1/import."""
    if args.dry_run:
        return plan.report
    outcome = Outcome(person_id=tx.caller.id, format=plan.report.format)
    if len(plan.batches) > 1:
        indexing.put_off(tx)
    for batch in plan.batches:
        batches.apply(tx, outcome, batch)
    outcome.announce(tx)
    return outcome.complete(plan.report)


def _too_large(limit: str) -> Refusal:
    return Refusal("too_large", f"A paste takes up to {limit}.", "Save it, and run `claimboard import FILE`.")
