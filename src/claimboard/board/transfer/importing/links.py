"""Turns a file's own ids into parents and dependencies, and gives each task an identity that lasts."""

import hashlib
from collections import Counter
from collections.abc import Container

from claimboard.board.basics import task_graph
from claimboard.board.basics.task_graph import END, MOST_LEVELS, Node
from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import BadFile, Draft, Linked, Reading

_MAX_CIRCLES = 100

Waits = list[tuple[Node[Linked], Node[Linked]]]


def origins_named(reading: Reading) -> set[str]:
    """The origins that links would have if they pointed into an earlier import."""
    if not reading.id_prefix:
        return set()
    named = {ref for draft in reading.drafts for ref in (draft.parent, *draft.depends_on) if ref}
    return {_origin(reading.id_prefix + ref) for ref in named - {draft.ref for draft in reading.drafts}}


def link(reading: Reading, earlier: Container[str] = ()) -> list[Linked]:
    """The file's tasks, in order. A link that leads nowhere, or round in a circle, is noted and left out."""
    tasks = {Linked(draft): draft for draft in _without_repeats(reading)}
    named = _by_name(tasks, reading)

    def find(ref: str, draft: Draft, *, inside: bool = False) -> Linked | None:
        name = ref.removeprefix("#").casefold()
        if (
            name not in named
            and reading.id_prefix
            and (origin := _origin(reading.id_prefix + ref)) in earlier
        ):
            named[name] = Linked(None, origin)
        found = named.get(name) or named.get(ref.casefold())
        if found is None or (inside and found.draft is None):
            reading.note("A link to something that is not imported is left out", draft, ref)
            return None
        return found

    for task, draft in tasks.items():
        task.parent = find(draft.parent, draft) if draft.parent else None
        task.depends_on.update(dict.fromkeys(filter(None, (find(ref, draft) for ref in draft.depends_on))))
        for waiter in filter(None, (find(ref, draft, inside=True) for ref in draft.blocks)):
            waiter.depends_on[task] = None
    _make_trees(tasks, reading)
    _break_circles(list(tasks), reading)
    seen: Counter[str] = Counter()
    seen_formerly: Counter[str] = Counter()
    for task, draft in tasks.items():
        identity = _identity(task, draft, reading)
        section = _section(task, draft) if reading.format == "list" and not draft.global_id else ""
        task.origin = _next_origin(identity + section, seen)
        if section:
            task.former_origin = _next_origin(identity, seen_formerly)
        _settle_blocked(task, draft, reading)
    return list(tasks)


def _without_repeats(reading: Reading) -> list[Draft]:
    """Exports that were joined overlap. The later copy of a record is the newer one."""
    kept: dict[object, Draft] = {}
    for draft in reading.drafts:
        key = (draft.ref, draft.title, draft.description) if draft.ref else draft
        if earlier := kept.get(key):
            reading.skip("The same record comes again later in the file", earlier.place, earlier.title)
        kept[key] = draft
    return list(kept.values())


def _by_name(tasks: dict[Linked, Draft], reading: Reading) -> dict[str, Linked]:
    """What a link may call a task: its id or, in a table, a title that no other task has."""
    named: dict[str, Linked] = {}
    for task, draft in tasks.items():
        if draft.ref and named.setdefault(draft.ref.removeprefix("#").casefold(), task) is not task:
            reading.note("Its id is used twice, and links go to the first", draft, draft.ref)
    titles = Counter(draft.title.casefold() for draft in tasks.values() if reading.format == "csv")
    for task, draft in tasks.items():
        for alias in draft.aliases:
            named.setdefault(alias.casefold(), task)
    for task, draft in tasks.items():
        if titles[draft.title.casefold()] == 1:
            named.setdefault(draft.title.casefold(), task)
    return named


def _make_trees(tasks: dict[Linked, Draft], reading: Reading) -> None:
    """Leaves no circle of parents, and no task too deep."""
    level: dict[Linked | None, int] = {None: 0}
    for first in tasks:
        path: dict[Linked, None] = {}
        upwards: Linked | None = first
        while upwards and upwards not in level:
            path[upwards] = None
            if upwards.parent in path:
                upwards.parent = None
                reading.note(
                    "A parent that closes a circle is left out", tasks[upwards], tasks[upwards].parent
                )
            upwards = upwards.parent
        for task in reversed(path):
            if task.parent and level[task.parent] == MOST_LEVELS:
                task.parent = task.parent.parent
                reading.note(
                    f"Tasks nest at most {MOST_LEVELS} deep, so it is beside its parent", tasks[task]
                )
            level[task] = level[task.parent] + 1


def _break_circles(tasks: list[Linked], reading: Reading) -> None:
    """A circle may run through subtasks, and through what they inherit. It always has a dependency to give way."""
    dependencies = ((task, awaited) for task in tasks for awaited in task.depends_on)
    tangles = _tangles(task_graph.waits({task: task.parent for task in tasks}, dependencies))
    for _ in range(_MAX_CIRCLES):
        tangles = [rest for tangle in tangles for rest in _tangles(_without_one_circle(tangle, reading))]
    if tangles:
        raise BadFile(
            f"Some of the file's tasks wait for one another in more than {_MAX_CIRCLES} circles.",
            "Check that its columns of ids, parents and dependencies are the right way round.",
        )


def _tangles(waits: Waits) -> list[Waits]:
    """The links within each group of tasks that wait for one another."""
    groups = task_graph.cycles(waits)
    group_of = {node: at for at, group in enumerate(groups) for node in group}
    tangles: list[Waits] = [[] for _ in groups]
    for waiter, awaited in waits:
        if waiter in group_of and group_of[waiter] == group_of.get(awaited):
            tangles[group_of[waiter]].append((waiter, awaited))
    return tangles


def _without_one_circle(tangle: Waits, reading: Reading) -> Waits:
    """A dependency that is inherited gives way first, since it may close a circle through each subtask."""
    onward = dict(tangle)
    path: dict[Node[Linked], Node[Linked]] = {}
    node = tangle[0][0]
    while node not in path:
        path[node] = onward[node]
        node = path[node]
    dependencies = [
        (side, waiter, awaited)
        for (side, waiter), (awaited_side, awaited) in list(path.items())[list(path).index(node) :]
        if awaited_side == END and awaited.parent is not waiter
    ]
    _, waiter, awaited = min(dependencies, key=lambda each: each[0] == END)
    assert waiter.draft
    name = awaited.draft.title if awaited.draft else ""
    del waiter.depends_on[awaited]
    reading.note("A dependency that closes a circle is left out", waiter.draft, name)
    return [(first, second) for first, second in tangle if (first[1], second) != (waiter, (END, awaited))]


def _identity(task: Linked, draft: Draft, reading: Reading) -> str:
    """Without a global id, the less that tells two tasks apart, the more of them must be the same."""
    if draft.global_id:
        return draft.global_id
    if draft.ref and reading.format != "list":
        return "\0".join([draft.project, draft.ref, draft.title])
    parent = task.parent.draft.title if task.parent and task.parent.draft else ""
    return "\0".join([draft.project, parent, draft.title, draft.description])


def _section(task: Linked, draft: Draft) -> str:
    """The headings and further ancestors of an item. Under others, the same words are another task."""
    above = list(draft.headings)
    ancestor = task.parent and task.parent.parent
    while ancestor and ancestor.draft:
        above.append(ancestor.draft.title)
        ancestor = ancestor.parent
    return "".join(f"\0#{title}" for title in above)


def _next_origin(identity: str, seen: Counter[str]) -> str:
    """Tasks of one file that are alike in everything are told apart by their order."""
    seen[identity] += 1
    return _origin(identity + (f"\0{seen[identity] - 1}" if seen[identity] > 1 else ""))


def _settle_blocked(task: Linked, draft: Draft, reading: Reading) -> None:
    if draft.status != vocabulary.BLOCKED:
        return
    if not all(blocker.is_done for blocker in task.depends_on):
        draft.status = "todo"
    else:
        draft.status = "backlog"
        reading.note("It is blocked by something that the file does not name, so it is in the backlog", draft)


def _origin(identity: str) -> str:
    """A global id stands for itself, so that the id of a task from this board's own CSV finds that task."""
    if len(identity) <= 200 and identity.isprintable():
        return identity
    return hashlib.blake2b(identity.encode(errors="replace"), digest_size=16).hexdigest()
