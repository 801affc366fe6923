"""Who waits for whom, given only parents and dependencies. Calls, imports and upgrades find cycles by this.

Each task is two nodes. Its end waits for its subtasks' ends, and for all that its start waits for. Its start, which
its subtasks share, waits for its dependencies' ends and for its parent's start. A dependency on one's own subtask
adds nothing to that, and is not passed down: the subtasks of an epic would otherwise wait for themselves.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

MOST_LEVELS = 20  # Of tasks in a tree, from its root down.
MOST_NAMED = 20
START, END = "s", "e"

T = TypeVar("T", bound=Hashable)
Node = tuple[str, T]


def ancestors(parents: Mapping[T, T | None], task: T) -> list[T]:
    """The nearest first. If parents run in a circle, those in it are their own ancestors."""
    found: dict[T, None] = {}
    while (parent := parents.get(task)) is not None and parent not in found:
        found[task := parent] = None
    return list(found)


def is_on_own_subtask(parents: Mapping[T, T | None], waiter: T, awaited: T) -> bool:
    return waiter in ancestors(parents, awaited)


def waits(
    parents: Mapping[T, T | None], dependencies: Iterable[tuple[T, T]]
) -> list[tuple[Node[T], Node[T]]]:
    """In each pair, as in each dependency, the first waits for the second."""
    found = []
    for task, parent in parents.items():
        if parent is not None:
            found += [((END, parent), (END, task)), *(((own, task), (START, parent)) for own in (START, END))]
    has_subtasks = set(parents.values())
    for waiter, awaited in dependencies:
        if not (waiter in has_subtasks and is_on_own_subtask(parents, waiter, awaited)):
            found += [((own, waiter), (END, awaited)) for own in (START, END)]
    return found


def cycles(pairs: Iterable[tuple[T, T]]) -> list[list[T]]:
    """Each group of nodes that wait for one another, however indirectly (Kosaraju's algorithm)."""
    awaited, waiting = defaultdict(list), defaultdict(list)
    for waiter, other in pairs:
        awaited[waiter].append(other)
        waiting[other].append(waiter)
    seen, finished = set(), []
    to_visit = [(node, False) for node in awaited]
    while to_visit:
        node, is_finished = to_visit.pop()
        if is_finished:
            finished.append(node)
        elif node not in seen:
            seen.add(node)
            to_visit += [(node, True), *((other, False) for other in awaited[node])]
    groups = []
    for first in reversed(finished):
        group, reached = [], [first]
        while reached:
            if (node := reached.pop()) in seen:
                seen.remove(node)
                group.append(node)
                reached += waiting[node]
        if len(group) > 1 or (group and first in awaited[first]):
            groups.append(group)
    return groups


def deadlocks(
    parents: Mapping[T, T | None], dependencies: Iterable[tuple[T, T]], closed: set[T]
) -> list[set[T]]:
    """The cycles that hold work up. Nothing waits for the end of a closed task to come."""
    pairs = waits(parents, dependencies)
    pending = (
        (waiter, (side, task)) for waiter, (side, task) in pairs if side == START or task not in closed
    )
    return [{task for _, task in group} for group in cycles(pending)]


def describe(numbers: Iterable[int]) -> str:
    """What people are told of a deadlock among the tasks with these numbers."""
    keys = [f"T-{number}" for number in sorted(numbers)]
    more = f" and {len(keys) - MOST_NAMED} more" if len(keys) > MOST_NAMED else ""
    return (
        f"{', '.join(keys[:MOST_NAMED])}{more} wait for one another in a cycle, since subtasks inherit their "
        "ancestors' dependencies. Remove one of the dependencies among them."
    )
