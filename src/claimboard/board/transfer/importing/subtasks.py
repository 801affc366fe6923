"""In Beads and Task Master a subtask waits whenever its parent does. On the board only the parent waits for the
subtask, so each subtask must carry its own reasons to wait."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter

from claimboard.board.transfer.importing.drafts import Draft, Linked, Reading

MOST_INHERITED = 200  # As many dependencies as one call may give a task.
MOST_LEVELS = 20  # How far down an epic's own subtasks are recognised.
# The statuses of a parent under which each tool offers no subtask.
HOLDING_BACK = {"beads": {"backlog"}, "taskmaster": {"backlog", "done", "dropped"}}

Link = tuple[Linked, Linked]  # The first waits for the second.


def wait_with_parents(drafts: dict[Linked, Draft], reading: Reading) -> None:
    """Gives each open subtask its parent's unfinished dependencies, and holds it back if its parent is."""
    if reading.format not in HOLDING_BACK:
        return
    subtasks: defaultdict[Linked, list[Linked]] = defaultdict(list)
    for task, draft in drafts.items():
        if task.parent in drafts and draft.status not in ("done", "dropped"):
            subtasks[task.parent].append(task)
    inherited: dict[Linked, list[Linked]] = {}
    for parent in reversed([*TopologicalSorter(subtasks).static_order()]):
        if not subtasks.get(parent):
            continue
        # An epic often depends on its own subtasks, which must not come to wait for one another.
        own = [each for each in parent.depends_on if not each.is_done and not _is_within(each, parent)]
        blockers = list(dict.fromkeys([*own, *inherited.get(parent, ())]))
        is_held = drafts[parent].status in HOLDING_BACK[reading.format] or len(blockers) > MOST_INHERITED
        for task in subtasks[parent]:
            inherited[task] = blockers[:MOST_INHERITED]
            if is_held and drafts[task].status == "todo":
                drafts[task].status = "backlog"
                reading.note("Its parent holds it back, so it is in the backlog", drafts[task])
    if not any(inherited.values()):
        return

    links = [(task, each) for task in drafts for each in (*task.depends_on, *inherited.get(task, ()))]
    circle_of = _circles([*links, *((task.parent, task) for task in drafts if task.parent)])
    for task, draft in drafts.items():
        fitting = [each for each in inherited.get(task, ()) if circle_of[each] is not circle_of[task]]
        if any(each not in task.depends_on for each in fitting):
            task.depends_on.update(dict.fromkeys(fitting))
            reading.note("It also depends on what its parent depends on", draft)


def _is_within(task: Linked, epic: Linked) -> bool:
    for _ in range(MOST_LEVELS):
        if task.parent is None or task.parent is epic:
            break
        task = task.parent
    return task.parent is epic


def _circles(links: Iterable[Link]) -> dict[Linked, Linked]:
    """Tasks that wait for one another, however indirectly, map to the same one of them (Kosaraju's algorithm)."""
    awaited, waiting = defaultdict(list), defaultdict(list)
    for waiter, blocker in links:
        awaited[waiter].append(blocker)
        waiting[blocker].append(waiter)
    seen, finished = set(), []
    to_visit = [(task, False) for task in awaited]
    while to_visit:
        task, is_finished = to_visit.pop()
        if is_finished:
            finished.append(task)
        elif task not in seen:
            seen.add(task)
            to_visit += [(task, True), *((blocker, False) for blocker in awaited[task])]
    circle_of: dict[Linked, Linked] = {}
    for first in reversed(finished):
        reached = [first]
        while reached:
            if (task := reached.pop()) not in circle_of:
                circle_of[task] = first
                reached += waiting[task]
    return circle_of
