"""What the pages need for pausing and for spend limits."""

from claimboard.board.core import controls, members
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.transaction import Tx

MOST_BANNERS = 3


def scopes(tx: Tx) -> list[tuple[str, str]]:
    """What can be paused or limited, as a form's options."""
    projects = tx.column(
        """SELECT project FROM task_counts WHERE workspace_id = :workspace AND total > 0 AND project <> ''
           UNION SELECT name FROM projects WHERE workspace_id = :workspace ORDER BY 1 LIMIT :most""",
        most=members.MOST_CHOICES,
    )
    return [
        ("", "The whole workspace"),
        *((f"project:{name}", f"The project {name}") for name in projects),
        *((f"agent:{agent.id}", f"The agent {agent.name}") for agent in members.choices(tx, "agent")),
    ]


def banners(tx: Tx) -> list[tuple[Control, str]]:
    """Every page says so while the workspace or a project is stopped."""
    stopped = [control for control in controls.stops(tx).controls if control.agent_id is None]
    return [(control, controls.why(tx, control)) for control in stopped[:MOST_BANNERS]]


def is_paused(tx: Tx, agent_id: str) -> bool:
    """By itself, and not with the workspace."""
    return any(each.agent_id and each.paused_at for each in controls.over(tx, agent_id, None))
