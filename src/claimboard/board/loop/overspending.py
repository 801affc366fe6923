"""A task that has cost its limit goes to a person, who can send it on for as much again."""

from claimboard.board.core import controls, inbox, incidents, ledger, lifecycle, turns
from claimboard.board.core.inbox_kinds import STUCK
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import leases
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


def halt_if_over(tx: Tx, task: Task, agent_id: str | None) -> None:
    """Work that is handed in goes on its way. If it comes back, the next claim halts it."""
    limit, left = controls.allowance(tx, task, agent_id) or (0, 1)
    run = leases.live_run(tx, task)
    if left > 0 or not (run or task.status == "todo"):
        return
    cost = ledger.in_words(ledger.spent(tx, "task", task.id)["cost"])
    why = f"It has cost {cost}, and a task may cost {ledger.in_words(limit)}."
    if run:
        leases.end(tx, run, "released", why)
        if (turn := turns.latest_on(tx, run.id)) and turn.ended_at is None:
            turns.end(tx, turn, controls.SPEND_LIMIT)
    incidents.of_task(tx, task, why)
    lifecycle.move(tx, task, Cause.OVERSPEND, assignee_id=None)
    inbox.add(tx, STUCK, f"{why} Sending it back allows as much again.", task, run.id if run else None)
