"""The deadlines of a claim, as its workflow and the sweeper see them."""

from typing import Any

from claimboard.board.core import inbox, tasks
from claimboard.board.loop import approvals, leases
from claimboard.board.storage.tables.claims import IS_LIVE, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

OPEN_CLAIMS = f"""
    SELECT id, workspace_id FROM runs WHERE {IS_LIVE}
    UNION SELECT id, workspace_id FROM runs WHERE verifying
    UNION SELECT run_id, workspace_id FROM inbox_items WHERE closed_at IS NULL AND run_id IS NOT NULL
    UNION SELECT run_id, workspace_id FROM approvals WHERE state = 'open'"""

OVERDUE_CLAIMS = f"""
    SELECT id, workspace_id FROM runs WHERE {IS_LIVE} AND lease_expires_at <= :before
    UNION SELECT run_id, workspace_id FROM inbox_items
      WHERE closed_at IS NULL AND run_id IS NOT NULL AND coalesce(later_until, remind_at) <= :before
    UNION SELECT run_id, workspace_id FROM approvals a WHERE state = 'open' AND expires_at <= :before
      AND NOT EXISTS (SELECT 1 FROM runs WHERE task_id = a.task_id AND runs.{IS_LIVE})"""


def settle(tx: Tx, run_id: str) -> None:
    """Carries out whatever has fallen due. Calling it early, late or twice does no harm."""
    run = tx.get(Run, run_id)
    leases.expire_if_due(tx, run)
    inbox.settle(tx, run)
    approvals.lapse_if_due(tx, tx.get(Task, run.task_id))


def state(tx: Tx, run_id: str) -> dict[str, Any] | None:
    """All that the claim's workflow is told: ids, states and deadlines, but no token and nobody's text."""
    run = tx.first(
        """SELECT r.*, t.number, t.status, a.expires_at AS approved_until
           FROM runs r JOIN tasks t ON t.id = r.task_id
           LEFT JOIN approvals a ON a.run_id = r.id AND a.state = 'open' WHERE r.id = :id""",
        id=run_id,
    )
    if run is None:
        return None
    items = tx.all("SELECT * FROM inbox_items WHERE run_id = :id AND closed_at IS NULL", id=run_id)
    # Past its time, an approval has no timer: it waits for the live run, whose end settles it.
    waits_for_run = (
        run.approved_until
        and run.approved_until <= tx.now
        and tx.value(f"SELECT 1 FROM runs WHERE task_id = :id AND {IS_LIVE}", id=run.task_id)
    )
    return {
        "id": run.id,
        "workspace_id": run.workspace_id,
        "task_key": tasks.key(run),
        "agent_id": run.agent_id,
        "attempt": run.attempt,
        "revision": run.revision,
        "run_state": run.state,
        "task_status": run.status,
        "lease_term": run.holds,
        "lease_expires_at": run.lease_expires_at if run.state == "active" else None,
        "hold_expires_at": run.lease_expires_at if run.state == "held" else None,
        "verifying": run.verifying,
        "in_inbox": sorted(item.kind for item in items),
        "remind_at": min(filter(None, (item.remind_at for item in items)), default=None),
        "later_until": min(filter(None, (item.later_until for item in items)), default=None),
        "approved": run.approved_until is not None,
        "approval_expires_at": None if waits_for_run else run.approved_until,
    }
