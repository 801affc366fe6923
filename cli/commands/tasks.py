"""Adding, finding, reading and editing tasks."""

from typing import Annotated, Any, Literal

import typer

from cli import lookups, prose, session
from cli.arguments import (
    AsJson,
    Due,
    IdempotencyKey,
    Label,
    Limit,
    Project,
    TaskId,
    Words,
    json_argument,
    text_or_input,
)
from cli.output import note, print_json, report, say, table, when
from cli.prose import Json, item, joined, section

commands = typer.Typer()

CARD_COLUMNS = ("key", "status", "priority", "project", "who", "title")

Status = Literal["backlog", "todo", "doing", "verifying", "review", "done", "dropped"]
Description = Annotated[str | None, typer.Option("--description", "-d", help="- reads standard input.")]
Priority = Annotated[Literal["urgent", "high", "normal", "low"] | None, typer.Option(case_sensitive=False)]
Parent = Annotated[str | None, typer.Option(metavar="TASK")]
ReservedFor = Annotated[
    str | None, typer.Option("--for", metavar="WHO", help="Reserve it: a name, an id or me.")
]
NeedsReview = Annotated[
    bool | None, typer.Option("--review/--no-review", help="A person reviews the result.")
]
StatusOption = Annotated[Status | None, typer.Option("--status", "-s", case_sensitive=False)]
Assignee = Annotated[str | None, typer.Option(metavar="WHO", help="A name, an id or me.")]


def _fields(
    title: str | None,
    description: str | None,
    priority: str | None,
    project: str | None,
    due: str | None,
    parent: str | None,
    reserved_for: str | None,
    review: bool | None,
) -> Json:
    """The options that `add` and `edit` share, under the server's names."""
    return session.given(
        title=title,
        description=description and text_or_input(description),
        priority=priority,
        project=project,
        dueAt=due,
        parent=parent,
        reservedFor=reserved_for,
        needsReview=review,
    )


@commands.command()
def add(
    title: str,
    description: Description = None,
    priority: Priority = None,
    label: Annotated[list[str] | None, typer.Option("--label", "-l", help="Repeatable.")] = None,
    project: Project = None,
    due: Due = None,
    parent: Parent = None,
    after: Annotated[list[str] | None, typer.Option(metavar="TASK", help="Depend on it. Repeatable.")] = None,
    reserved_for: ReservedFor = None,
    review: NeedsReview = None,
    check: Annotated[list[str] | None, typer.Option(metavar="JSON", help="A check. Repeatable.")] = None,
    backlog: Annotated[bool, typer.Option("--backlog", help="Not to be started yet.")] = False,
    idempotency_key: IdempotencyKey = None,
    as_json: AsJson = False,
) -> None:
    """Add a task, and print its key."""
    task = _fields(title, description, priority, project, due, parent, reserved_for, review)
    task |= session.given(
        labels=label,
        dependsOn=after,
        checks=check and [json_argument(each, "--check") for each in check],
        status="backlog" if backlog else None,
    )
    created = session.call("create_tasks", tasks=[task], idempotencyKey=idempotency_key)["tasks"][0]
    report(created, as_json, created["key"])


@commands.command("list")
def list_tasks(
    status: StatusOption = None,
    project: Project = None,
    label: Label = None,
    assignee: Assignee = None,
    limit: Limit = 30,
    as_json: AsJson = False,
) -> None:
    """List tasks, newest first."""
    search([], status, project, label, assignee, limit, as_json)


@commands.command()
def search(
    words: list[str],
    status: StatusOption = None,
    project: Project = None,
    label: Label = None,
    assignee: Assignee = None,
    limit: Limit = 30,
    as_json: AsJson = False,
) -> None:
    """Find tasks and decisions by their words."""
    filters = {"status": status, "project": project, "label": label, "assignee": assignee}
    found = session.pages("search", ("tasks", "decisions"), limit, query=" ".join(words), **filters)
    if as_json:
        return print_json(found)
    rows = [_row(card) for card in found["tasks"]]
    rows += [
        ("", "decision", "", each["project"], each["byName"], each["text"]) for each in found["decisions"]
    ]
    return table(CARD_COLUMNS, rows, "No task matches.")


def _row(card: Json) -> tuple[Any, ...]:
    return tuple(card[name] for name in ("key", "status", "priority", "project", "assigneeName", "title"))


@commands.command()
def board(project: Project = None, as_json: AsJson = False) -> None:
    """Show the counts, and the first cards of each status."""
    state = session.call("get_board_state", project=project)
    if as_json:
        return print_json(state)
    note(", ".join(f"{count} {status}" for status, count in state["counts"].items()))
    cards = (card for column in state["cards"].values() for card in column)
    return table(CARD_COLUMNS, map(_row, cards), "There are no tasks. `claimboard add TITLE` adds one.")


@commands.command()
def show(id: TaskId, as_json: AsJson = False) -> None:
    """Show a task with its runs, questions, receipts and comments."""
    record = session.call("get_task", id=id)
    if as_json:
        return print_json(record)
    task = record["task"]
    say(f"{task['key']}: {task['title']}", bold=True)
    facts = {
        "Status": task["status"],
        "Priority": task["priority"],
        "Project": task["project"],
        "Labels": ", ".join(task["labels"]),
        "Due": when(task["dueAt"]),
        "Assignee": task["assigneeName"],
        "Reserved for": task["reservedFor"],
        "Needs review": "yes" if task["needsReview"] else None,
    }
    text = joined(
        joined(*(item(*fact) for fact in facts.items()), by="\n"),
        task["description"],
        section("Sent back for rework", [record["reworkNote"]]),
        section("Depends on", map(prose.stub, task["dependsOn"])),
        section("Subtasks", map(prose.stub, record["subtasks"])),
        prose.checks(task),
        section("Runs", map(prose.run, record["runs"])),
        section("Questions", map(prose.question, record["questions"])),
        section("Receipts", map(prose.receipt, record["receipts"])),
        section("Approvals", map(prose.approval, record["approvals"])),
        section("Comments", map(prose.comment, record["comments"])),
    )
    if cursor := record["nextCursor"]:
        text += f"\n\nOlder entries: claimboard call get_task id={task['key']} cursor={cursor}"
    return say(text)


@commands.command()
def edit(
    id: TaskId,
    title: str | None = None,
    description: Description = None,
    status: StatusOption = None,
    priority: Priority = None,
    add_label: list[str] | None = None,
    remove_label: list[str] | None = None,
    project: Project = None,
    due: Due = None,
    parent: Parent = None,
    after: Annotated[list[str] | None, typer.Option(metavar="TASK", help="Add a dependency.")] = None,
    not_after: Annotated[list[str] | None, typer.Option(metavar="TASK", help="Remove a dependency.")] = None,
    reserved_for: ReservedFor = None,
    review: NeedsReview = None,
    as_json: AsJson = False,
) -> None:
    """Change a task. An empty value clears a field."""
    changes = _fields(title, description, priority, project, due, parent, reserved_for, review)
    changes |= session.given(status=status)
    if add_label or remove_label:
        labels = [*lookups.task(id)["labels"], *(add_label or ())]
        if missing := set(remove_label or ()) - set(labels):
            raise typer.BadParameter(f"The task has no label {missing.pop()!r}.")
        changes["labels"] = [label for label in labels if label not in (remove_label or ())]
    if after or not_after:
        unwanted = {lookups.task(other)["id"] for other in not_after or ()}
        kept = [other["id"] for other in lookups.task(id)["dependsOn"] if other["id"] not in unwanted]
        changes["dependsOn"] = [*kept, *(after or ())]
    if not changes:
        raise typer.BadParameter("Say what to change.")
    updated = session.call("update_task", id=id, **changes)
    report(updated, as_json, prose.stub(updated["task"]))


@commands.command()
def comment(id: TaskId, text: Words, as_json: AsJson = False) -> None:
    """Comment on a task. A person's @mention wakes that agent."""
    updated = session.call("update_task", id=id, comment=text_or_input(text))
    report(updated, as_json, f"Commented on {updated['task']['key']}.")
