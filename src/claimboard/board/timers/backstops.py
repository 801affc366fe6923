"""Deadlines that no workflow keeps: for work that a workflow, a runner or an API process has left lying."""

from collections.abc import Callable
from dataclasses import dataclass

from claimboard.board.code import verifying
from claimboard.board.core import outbox
from claimboard.board.core.uptime import AWAY
from claimboard.board.loop import receipts
from claimboard.board.runners import abandoning
from claimboard.board.storage.tables.code import Work
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.tables.imports import ABANDONED_SECONDS, IS_UNFINISHED
from claimboard.board.storage.transaction import Tx

# Longer than two attempts at a batch.
UNSENT_SECONDS = 120
# In which a runner whose turn was stopped ends its command and pushes the work.
SAVING_SECONDS = 30


@dataclass(frozen=True)
class Backstop:
    kind: str
    deadlines: str  # A query for the `id`, `workspace_id` and `due_at` of each row that has one.
    # Takes the id of a row that is overdue in this transaction. None if the sweeper can do nothing for it.
    settle: Callable[[Tx, str], None] | None
    is_a_workflows_job: bool = False

    @property
    def overdue_subjects(self) -> str:
        return f"SELECT id, workspace_id FROM ({self.deadlines}) AS d WHERE due_at <= :before"

    def is_overdue(self, tx: Tx, id: str) -> bool:
        return bool(tx.value(f"{self.overdue_subjects} AND id = :id", before=tx.now, id=id))


def _abandon(tx: Tx, turn_id: str) -> None:
    abandoning.abandon(tx, tx.get(Turn, turn_id))


def _give_up_work(tx: Tx, work_id: str) -> None:
    verifying.give_up_work(tx, tx.get(Work, work_id))


def _tell_again(tx: Tx, receiver_id: str) -> None:
    if not outbox.entries_for(tx, outbox.Addressee("delivery", receiver_id)):
        outbox.tell(tx, "delivery", receiver_id, "restart")


BACKSTOPS = (
    Backstop(
        "checks",
        f"SELECT id, workspace_id, lease_expires_at + {AWAY} AS due_at FROM runs WHERE verifying",
        receipts.give_up_checks,
        is_a_workflows_job=True,
    ),
    Backstop(
        "turn",
        f"""SELECT id, workspace_id,
                   coalesce((SELECT expires_at FROM credentials WHERE id = t.credential_id), 0) + {AWAY} AS due_at
            FROM turns t WHERE ended_at IS NULL""",
        _abandon,
    ),
    Backstop(
        "work",
        f"""SELECT id, workspace_id,
                   (SELECT ended_at FROM turns WHERE id = w.turn_id) + {SAVING_SECONDS} + {AWAY} AS due_at
            FROM works w WHERE awaited""",
        _give_up_work,
    ),
    # An export takes no turn along, and a turn can lose its run after the receipt.
    Backstop(
        "change",
        """SELECT id, workspace_id, waiting_at AS due_at FROM changes c WHERE state = 'expected'
             AND (SELECT 1 FROM works WHERE task_id = c.task_id AND awaited LIMIT 1) IS NULL""",
        verifying.give_up_change,
    ),
    Backstop(
        "delivery",
        f"SELECT id, workspace_id, due_at + {UNSENT_SECONDS} AS due_at FROM receivers WHERE due_at IS NOT NULL",
        _tell_again,
    ),
    # Each API process takes up unattended imports by itself.
    Backstop(
        "import",
        f"SELECT id, workspace_id, touched_at + {ABANDONED_SECONDS} AS due_at FROM imports WHERE {IS_UNFINISHED}",
        settle=None,
    ),
)
