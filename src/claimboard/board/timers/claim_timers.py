"""The timers of a claim."""

from typing import Any

from claimboard.board.core import inbox, tasks
from claimboard.board.core.uptime import AWAY
from claimboard.board.loop import approvals, leases
from claimboard.board.storage.tables.claims import IS_LIVE, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timer import Timeline, Timer

LIVE_RUNS = f"FROM runs WHERE {IS_LIVE}"
OPEN_ITEMS = "FROM inbox_items WHERE closed_at IS NULL AND run_id IS NOT NULL"


def _end_the_run(tx: Tx, run_id: str) -> None:
    leases.expire_if_due(tx, tx.get(Run, run_id))


def _call_people(tx: Tx, run_id: str) -> None:
    inbox.settle(tx, tx.get(Run, run_id))


def _lapse_the_approval(tx: Tx, run_id: str) -> None:
    approvals.lapse_if_due(tx, tx.get(Task, tx.get(Run, run_id).task_id))


TIMERS = (
    Timer(
        "lease_expires_at",
        f"SELECT id, workspace_id, lease_expires_at + {AWAY} AS due_at {LIVE_RUNS} AND state = 'active'",
        _end_the_run,
    ),
    Timer(
        "hold_expires_at",
        f"SELECT id, workspace_id, lease_expires_at + {AWAY} AS due_at {LIVE_RUNS} AND state = 'held'",
        _end_the_run,
    ),
    Timer("remind_at", f"SELECT run_id AS id, workspace_id, remind_at AS due_at {OPEN_ITEMS}", _call_people),
    Timer(
        "later_until", f"SELECT run_id AS id, workspace_id, later_until AS due_at {OPEN_ITEMS}", _call_people
    ),
    Timer(
        "approval_expires_at",
        # Past its time, an approval has no timer while a run is live: the end of that run settles it.
        f"""SELECT run_id AS id, workspace_id, expires_at AS due_at FROM approvals a WHERE state = 'open'
              AND (expires_at > :now OR NOT EXISTS (SELECT 1 {LIVE_RUNS} AND task_id = a.task_id))""",
        _lapse_the_approval,
    ),
)


def _facts(tx: Tx, run_id: str) -> dict[str, Any] | None:
    run = tx.first(
        """SELECT r.*, t.number, t.status, a.id AS approval_id
           FROM runs r JOIN tasks t ON t.id = r.task_id
           LEFT JOIN approvals a ON a.run_id = r.id AND a.state = 'open' WHERE r.id = :id""",
        id=run_id,
    )
    if run is None:
        return None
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
        "verifying": run.verifying,
        "in_inbox": sorted(tx.column(f"SELECT kind {OPEN_ITEMS} AND run_id = :id", id=run_id)),
        "approved": run.approval_id is not None,
    }


CLAIMS = Timeline(
    "claim",
    _facts,
    TIMERS,
    unfinished=f"""SELECT id, workspace_id FROM runs WHERE verifying
        UNION SELECT run_id, workspace_id {OPEN_ITEMS}
        UNION SELECT run_id, workspace_id FROM approvals WHERE state = 'open'""",
)
OPEN_CLAIMS, settle, state = CLAIMS.open_subjects, CLAIMS.settle, CLAIMS.state
