"""What the agents' pages show besides the directory and the threads."""

from claimboard.board.basics.shapes import Page, parse
from claimboard.board.core import tasks
from claimboard.board.core.tasks import CARD_COLUMNS, Card
from claimboard.board.delegation import oversight
from claimboard.board.delegation.oversight import GetTree, WholeTree
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Tx

MOST_HELD = 20
THREADS_IN_A_SKETCH = 8


def held_tasks(tx: Tx, agent_ids: list[str]) -> dict[str, list[Card]]:
    statement = f"""SELECT {CARD_COLUMNS} FROM runs r JOIN tasks t ON t.id = r.task_id
                    WHERE r.agent_id = :id AND r.{IS_LIVE} ORDER BY r.id DESC LIMIT {MOST_HELD}"""
    return {id: [tasks.card(tx, task) for task in tx.all(statement, id=id)] for id in agent_ids}


def revoked(tx: Tx, id: str) -> Member | None:
    member = tx.find(Member, id)
    return member if member and member.kind == "agent" and member.removed_at else None


def sketches(tx: Tx, page: Page) -> tuple[list[WholeTree], str | None]:
    """The newest trees, each with its first threads, and the cursor of the older ones."""
    listed = oversight.list_trees(tx, page)
    wanted = [parse(GetTree, {"treeId": tree.tree_id, "limit": THREADS_IN_A_SKETCH}) for tree in listed.trees]
    return [oversight.get_tree(tx, args) for args in wanted], listed.next_cursor
