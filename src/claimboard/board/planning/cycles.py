"""Refuses links that make a task wait for itself. basics/task_graph.py says what waits for what."""

from collections.abc import Collection

from claimboard.board.basics import task_graph
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.task_graph import END, START
from claimboard.board.core import tasks
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

Link = tuple[str, str]  # The first task waits for the second.

# A cycle lies whole on either side of a link, so one side is enough. A short look at each finds the usual, small one.
GLANCE = 200
MOST_FOLLOWED = 5_500

# The nodes that follow `r.node`, whose first letter is its side. With the dependencies turned round, the same
# steps through parents and subtasks lead to those who wait for it. Told that a parent IS NOT NULL, PostgreSQL
# may look for the task among all that have one.
_STEPS = f"""SELECT '{END}' || {{far}} AS value FROM dependencies
             WHERE {{near}} = substr(r.node, 2) AND NOT on_own_subtask
             UNION ALL SELECT '{START}' || parent_id FROM tasks
                       WHERE id = substr(r.node, 2) AND coalesce(parent_id, '') <> ''
             UNION ALL SELECT '{END}' || id FROM tasks WHERE parent_id = substr(r.node, 2) AND r.node LIKE '{END}%'
             LIMIT :most"""
_AWAITED = _STEPS.format(near="task_id", far="depends_on_id")
_WAITING = _STEPS.format(near="depends_on_id", far="task_id")
_FOR_EACH_ROW = {
    "sqlite": "json_each((SELECT json_group_array(value) FROM ({})))",
    "postgresql": "LATERAL ({})",
}


def refuse(tx: Tx, links: Collection[Link]) -> None:
    """Call it once all links are written. A task that has moved is checked as a link to itself."""
    if not links:
        return
    for nodes in task_graph.cycles(_around(tx, links)):
        for link in filter({node[1:] for node in nodes}.issuperset, links):
            waiter, awaited = (tx.get(Task, id) for id in link)
            through = f"for {awaited.title!r}, and through it " if awaited.id != waiter.id else ""
            raise Refusal(
                "dependency_cycle",
                f"{waiter.title!r} would wait {through}for itself.",
                "Leave out one link. A task waits for its subtasks, its dependencies and those of its ancestors.",
                tasks=[tasks.key(waiter), tasks.key(awaited)],
            )


def _around(tx: Tx, links: Collection[Link]) -> list[tuple[str, str]]:
    for most in (GLANCE, MOST_FOLLOWED):
        for steps, ids in zip((_WAITING, _AWAITED), zip(*links, strict=True), strict=True):
            following = _FOR_EACH_ROW[tx.dialect].format(steps)
            # Both databases extend `reached` only as far as the outer query reads it.
            rows = tx.all(
                f"""WITH RECURSIVE reached(node) AS (
                        SELECT '{END}' || id FROM tasks WHERE id IN :ids
                        UNION SELECT n.value FROM reached r CROSS JOIN {following} AS n)
                    SELECT r.node, n.value FROM reached r CROSS JOIN {following} AS n LIMIT :most""",
                ids=list(set(ids)),
                most=most + 1,
            )
            if len(rows) <= most:
                return [(row.node, row.value) for row in rows]
    raise Refusal(
        "too_large",
        f"More than {MOST_FOLLOWED:,} links lie on each side of this one, too many to check for a cycle.",
        "Link fewer tasks in one call, or remove dependencies that others already imply.",
    )
