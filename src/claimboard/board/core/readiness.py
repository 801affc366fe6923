"""Who may take a task now, and if not, why not. Every claim, the ready queue and the importer go by this rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import attention, budget, controls, tasks
from claimboard.board.core.attention import Attention
from claimboard.board.storage.tables.tasks import IS_OPEN, Task
from claimboard.board.storage.transaction import Tx

MOST_BLOCKERS_NAMED = 20
TAKE_ANOTHER = "Call start_task without an id to take a ready task."
HALF_DONE = "step_half_done"
HOLDING_BACK = ("backlog", "dropped")  # No subtask of such a task is ready.
ANCESTOR = "an ancestor"
OWN_REASONS = DEPENDENCY, SUBTASK = "a dependency", "a subtask"

# These select from around the row `t`.
UNFINISHED_DEPENDENCIES = """dependencies d CROSS JOIN tasks b
    WHERE d.task_id = t.id AND b.id = d.depends_on_id AND b.status <> 'done'"""
OPEN_SUBTASKS = f"tasks b WHERE b.parent_id = t.id AND b.{IS_OPEN}"
# The runs `g` whose tasks the caller gave back lately. A person who moves a task clears its failures.
GIVEN_BACK = """runs g CROSS JOIN tasks f
    WHERE g.agent_id = :me AND g.retry_at > :now AND f.id = g.task_id AND f.failures > 0"""
WAS_GIVEN_BACK = f"IN (SELECT g.task_id FROM {GIVEN_BACK})"
# Other tables are read by a subquery for a value, since PostgreSQL would turn a join round.
ANCESTORS = """(WITH RECURSIVE up(id) AS (
        SELECT t.parent_id UNION SELECT (SELECT parent_id FROM tasks WHERE id = up.id) FROM up)
    SELECT id FROM up) AS a"""
# And these from around an ancestor, `a`.
IS_HOLDING_BACK = f"(SELECT status FROM tasks WHERE id = a.id) IN {HOLDING_BACK}"
PASSED_DOWN = """dependencies d WHERE d.task_id = a.id AND NOT d.on_own_subtask
    AND (SELECT status FROM tasks WHERE id = d.depends_on_id) <> 'done'"""


class Blocker(tasks.Stub):
    reason: str  # What it is to the task that it holds up.


@dataclass(frozen=True)
class Taker:
    """What the rule needs to know of the caller, besides its id."""

    load: Attention
    is_runner: bool = False  # A runner's claim is paid for from the budget of the task's tree, if it has one.
    takes_any: bool = False  # It leaves the choice of task to the board.


@dataclass(frozen=True)
class Obstacle:
    applies: str  # A condition on the row `t`.
    explain: Callable[[Tx, Task], Refusal]
    stops_everybody: bool


def _there_is(rows: str, column: str = "1") -> str:
    """Not EXISTS, which PostgreSQL may answer by reading the whole table once."""
    return f"(SELECT {column} FROM {rows} LIMIT 1) IS NOT NULL"


# Asked for no column, SQLite would choose an index that needs no row read, and walk the closed subtasks too.
HAS_OPEN_SUBTASKS = _there_is(OPEN_SUBTASKS, "b.id")


def _has_another_status(tx: Tx, task: Task) -> Refusal:
    message = f"{tasks.key(task)} is {task.status}, not todo."
    return Refusal("not_claimable", message, TAKE_ANOTHER, status=task.status)


def _is_reserved(tx: Tx, task: Task) -> Refusal:
    message = f"{tasks.key(task)} is reserved for {tx.name_of(task.reserved_for)}."
    return Refusal("not_claimable", message, TAKE_ANOTHER, status=task.status, reserved_for=task.reserved_for)


def _waits_for_tasks(tx: Tx, task: Task) -> Refusal:
    others = blockers(tx, task)
    named = ", ".join(f"{other.key} ({other.status}, {other.reason})" for other in others)
    is_held_back = others[0].reason == ANCESTOR
    return Refusal(
        "blocked",
        f"{tasks.key(task)} waits for {named}.",
        f"Subtasks share their ancestors' backlog and drop. {TAKE_ANOTHER}"
        if is_held_back
        else f"Start one of those first. Or: {TAKE_ANOTHER}",
        blockers=others,
    )


def _waits_for_an_answer(tx: Tx, task: Task) -> Refusal:
    message = f"{tasks.key(task)} waits for a person to answer its question."
    return Refusal("blocked", message, TAKE_ANOTHER, blockers=[], question_id=open_question_id(tx, task))


def has_a_begun_step(tx: Tx, task: Task) -> Refusal:
    message = f"The approved step of {tasks.key(task)} may be half done, so a runner does not repeat it."
    return Refusal(HALF_DONE, message, f"A person decides, in the Inbox. {TAKE_ANOTHER}")


def _waits_for_its_work(tx: Tx, task: Task) -> Refusal:
    message = f"The work of the last run of {tasks.key(task)} is still being saved."
    return Refusal("blocked", message, f"Try again in a moment. Or: {TAKE_ANOTHER}", blockers=[])


def _was_given_back(tx: Tx, task: Task) -> Refusal:
    message = f"You gave {tasks.key(task)} back lately, so it is not offered to you yet."
    return Refusal("nothing_ready", message, "To take it all the same, pass its id.")


# A caller is told of the first that applies.
OBSTACLES = (
    Obstacle("t.status <> 'todo'", _has_another_status, stops_everybody=True),
    Obstacle("t.reserved_for <> :me", _is_reserved, stops_everybody=False),
    Obstacle(
        _there_is(f"{controls.OVER_THE_TASK} AND {controls.STOPS}"), controls.stopping, stops_everybody=False
    ),
    Obstacle(_there_is(UNFINISHED_DEPENDENCIES), _waits_for_tasks, stops_everybody=True),
    Obstacle(HAS_OPEN_SUBTASKS, _waits_for_tasks, stops_everybody=True),
    Obstacle(
        "t.parent_id IS NOT NULL AND "
        + _there_is(f"{ANCESTORS} WHERE {IS_HOLDING_BACK} OR {_there_is(PASSED_DOWN)}"),
        _waits_for_tasks,
        stops_everybody=True,
    ),
    Obstacle(
        _there_is("questions WHERE task_id = t.id AND state = 'open'"),
        _waits_for_an_answer,
        stops_everybody=True,
    ),
    Obstacle(_there_is("works WHERE task_id = t.id AND awaited"), _waits_for_its_work, stops_everybody=True),
    Obstacle(
        ":people_are_behind AND t.feedback_kind IS NULL AND NOT "
        + _there_is("approvals WHERE task_id = t.id AND state = 'open'"),
        lambda tx, _: attention.refusal(attention.measure(tx)),
        stops_everybody=False,
    ),
    Obstacle(
        _there_is(f"{controls.OVER_THE_TASK} AND {controls.IS_PAST_ITS_LIMIT}"),
        controls.overspent,
        stops_everybody=False,
    ),
    Obstacle(f":takes_any AND t.id {WAS_GIVEN_BACK}", _was_given_back, stops_everybody=False),
    Obstacle(
        ":is_runner AND " + _there_is("approvals WHERE task_id = t.id AND state = 'open' AND begun"),
        has_a_begun_step,
        stops_everybody=False,
    ),
    Obstacle(
        ":is_runner AND " + _there_is(budget.SPENT_TREE_OF_TASK),
        lambda tx, task: budget.refusal(budget.tree_of(tx, task)),
        stops_everybody=False,
    ),
)

# A task is ready when nothing stops everybody. One CASE tests the conditions in order, and none after the first.
IS_READY = " ".join(
    [
        "CASE",
        *(f"WHEN {each.applies} THEN FALSE" for each in OBSTACLES if each.stops_everybody),
        "ELSE TRUE END",
    ]
)
_FIRST_OBSTACLE = " ".join(
    ["CASE", *(f"WHEN {each.applies} THEN {at}" for at, each in enumerate(OBSTACLES)), "END"]
)


def why_not(tx: Tx, task: Task, taker: Taker) -> Refusal | None:
    """None if the caller may take the task now. It only reads."""
    at = _of_task(
        tx,
        task,
        _FIRST_OBSTACLE,
        people_are_behind=taker.load.full,
        is_runner=taker.is_runner,
        takes_any=taker.takes_any,
    )
    return None if at is None else OBSTACLES[at].explain(tx, task)


def is_ready(tx: Tx, task: Task) -> bool:
    return bool(_of_task(tx, task, IS_READY))


def has_open_subtasks(tx: Tx, task: Task) -> bool:
    return bool(_of_task(tx, task, HAS_OPEN_SUBTASKS))


def blockers(tx: Tx, task: Task) -> list[Blocker]:
    """Ancestors that hold the task back, unfinished dependencies, open subtasks, and what it inherits."""
    above = ANCESTORS.replace("t.parent_id", "(SELECT parent_id FROM tasks WHERE id = :id)")
    sources = {
        f"'{ANCESTOR}'": ("a.id", f"{above} WHERE {IS_HOLDING_BACK}"),
        f"'{DEPENDENCY}'": ("b.id", f"tasks t CROSS JOIN {UNFINISHED_DEPENDENCIES} AND t.id = :id"),
        f"'{SUBTASK}'": ("b.id", f"tasks t CROSS JOIN {OPEN_SUBTASKS} AND t.id = :id"),
        "'a dependency of T-' || (SELECT number FROM tasks WHERE id = a.id)": (
            "d.depends_on_id",
            f"{above} CROSS JOIN {PASSED_DOWN}",
        ),
    }
    each = (f"SELECT {id} AS id, {reason} AS reason FROM {rows}" for reason, (id, rows) in sources.items())
    reasons: dict[str, str] = {}
    for row in tx.all(f"{' UNION ALL '.join(each)} LIMIT {MOST_BLOCKERS_NAMED}", id=task.id):
        reasons.setdefault(row.id, row.reason)
    found = tasks.find_all(tx, dict.fromkeys(reasons, "id"))
    return [Blocker(**tasks.stub_fields(found[id]), reason=reason) for id, reason in reasons.items()]


def open_question_id(tx: Tx, task: Task) -> str | None:
    id: str | None = tx.value("SELECT id FROM questions WHERE task_id = :id AND state = 'open'", id=task.id)
    return id


def _of_task(tx: Tx, task: Task, expression: str, **values: bool) -> Any:
    return tx.value(f"SELECT {expression} FROM tasks t WHERE t.id = :id", id=task.id, **values)
