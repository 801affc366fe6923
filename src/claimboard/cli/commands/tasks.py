"""Adding, finding, reading and editing tasks."""

import sys
from typing import Any

import click

from claimboard.cli import lookups, options, prose, session
from claimboard.cli.options import json_argument, text_or_input
from claimboard.cli.output import note, print_json, report, say, table, when
from claimboard.cli.prose import Json, item, joined, section

commands = click.Group()

CARD_COLUMNS = ("key", "status", "priority", "project", "who", "title")

STATUSES = ("backlog", "todo", "doing", "verifying", "review", "landing", "done", "dropped")
PRIORITIES = ("urgent", "high", "normal", "low")

status_option = click.option("--status", "-s", type=click.Choice(STATUSES, case_sensitive=False))
# Each of these reaches its command under the server's name for it.
field_options = options.together(
    click.option("--description", "-d", help=options.DASH_READS_INPUT),
    click.option("--priority", type=click.Choice(PRIORITIES, case_sensitive=False)),
    options.project,
    click.option("--due", "dueAt", metavar="TIME", help=options.TIMES),
    click.option("--parent", metavar="TASK"),
    click.option("--for", "reservedFor", metavar="WHO", help="Reserve it: a name, an id or me."),
    click.option("--review/--no-review", "needsReview", default=None, help="A person reviews the result."),
)
search_options = options.together(
    status_option,
    options.project,
    options.label,
    click.option("--assignee", metavar="WHO", help="A name, an id or me."),
    options.limit(30),
    options.as_json,
)


def _fields(description: str | None, **others: Any) -> Json:
    return session.given(description=description and text_or_input(description), **others)


@commands.command()
@click.argument("title")
@field_options
@click.option("--label", "-l", "labels", multiple=True, help="Repeatable.")
@click.option("--after", "dependsOn", multiple=True, metavar="TASK", help="Depend on it. Repeatable.")
@click.option("--check", multiple=True, metavar="JSON", help="A check. Repeatable.")
@click.option("--backlog", is_flag=True, help="Not to be started yet.")
@options.idempotency_key
@options.as_json
def add(
    check: tuple[str, ...], backlog: bool, idempotency_key: str | None, as_json: bool, **fields: Any
) -> None:
    """Add a task, and print its key."""
    checks = check and [json_argument(each, "--check") for each in check]
    task = _fields(**fields, checks=checks, status="backlog" if backlog else None)
    created = session.call("create_tasks", tasks=[task], idempotencyKey=idempotency_key)["tasks"][0]
    report(created, as_json, created["key"])


@commands.command("list")
@search_options
def list_tasks(**choices: Any) -> None:
    """List tasks, newest first."""
    _search("", **choices)


@commands.command()
@click.argument("words", nargs=-1, required=True)
@search_options
def search(words: tuple[str, ...], **choices: Any) -> None:
    """Find tasks and decisions by their words."""
    _search(" ".join(words), **choices)


def _search(query: str, limit: int, as_json: bool, **filters: str | None) -> None:
    found = session.pages("search", ("tasks", "decisions"), limit, query=query, **filters)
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
@options.project
@options.as_json
def board(project: str | None, as_json: bool) -> None:
    """Show the counts, and the first cards of each status."""
    state = session.call("get_board_state", project=project)
    if as_json:
        return print_json(state)
    note(", ".join(f"{count} {status}" for status, count in state["counts"].items()))
    if state["counts"]["verifying"] or state["counts"]["landing"]:
        for line in filter(None, map(prose.landing, session.call("list_projects", name=project)["projects"])):
            note(line)
    cards = (card for column in state["cards"].values() for card in column)
    return table(CARD_COLUMNS, map(_row, cards), "There are no tasks. `claimboard add TITLE` adds one.")


@commands.command()
@options.task
@options.as_json
def show(id: str, as_json: bool) -> None:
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
        "Cost": record["usage"] and record["usage"]["cost"],
        "Needs review": "yes" if task["needsReview"] else None,
        "Work not landed": record["work"] and f"{record['work']['head'][:12]} on {record['work']['branch']}",
    }
    waits = task["status"] in ("verifying", "landing") and task["project"]
    project = lookups.project(task["project"]) if waits else None
    feedback = record["feedback"]
    text = joined(
        joined(*(item(*fact) for fact in facts.items()), by="\n"),
        prose.landing(project) if project else None,
        task["description"],
        section("Sent back for rework", [record["reworkNote"]]),
        feedback and section(f"Feedback on the last change ({feedback['kind']})", [feedback["text"]]),
        section("Depends on", map(prose.stub, task["dependsOn"])),
        section("Subtasks", map(prose.stub, record["subtasks"])),
        prose.checks(task),
        section("Runs", map(prose.run, record["runs"])),
        section("Questions", map(prose.question, record["questions"])),
        section("Receipts", map(prose.receipt, record["receipts"])),
        section("Approvals", map(prose.approval, record["approvals"])),
        section("Comments", map(prose.comment, record["comments"])),
        prose.attachments(record["attachments"]),
    )
    if cursor := record["nextCursor"]:
        text += f"\n\nOlder entries: claimboard call get_task id={task['key']} cursor={cursor}"
    return say(text)


@commands.command()
@options.task
@click.option("--title")
@status_option
@field_options
@click.option("--add-label", multiple=True)
@click.option("--remove-label", multiple=True)
@click.option("--after", multiple=True, metavar="TASK", help="Add a dependency.")
@click.option("--not-after", multiple=True, metavar="TASK", help="Remove a dependency.")
@options.as_json
def edit(
    id: str,
    add_label: tuple[str, ...],
    remove_label: tuple[str, ...],
    after: tuple[str, ...],
    not_after: tuple[str, ...],
    as_json: bool,
    **fields: Any,
) -> None:
    """Change a task. An empty value clears a field."""
    changes = _fields(**fields)
    if add_label or remove_label:
        labels = [*lookups.task(id)["labels"], *add_label]
        if missing := set(remove_label) - set(labels):
            raise click.UsageError(f"The task has no label {missing.pop()!r}.")
        changes["labels"] = [label for label in labels if label not in remove_label]
    if after or not_after:
        unwanted = {lookups.task(other)["id"] for other in not_after}
        kept = [other["id"] for other in lookups.task(id)["dependsOn"] if other["id"] not in unwanted]
        changes["dependsOn"] = [*kept, *after]
    if not changes:
        raise click.UsageError("Say what to change.")
    if changes.get("status") == "done":
        _confirm_closing(id)
    updated = session.call("update_task", id=id, **changes)
    report(updated, as_json, prose.stub(updated["task"]))


def _confirm_closing(id: str) -> None:
    record = session.call("get_task", id=id, limit=1)
    if (work := record["work"]) and record["task"]["status"] != "done":
        note(f"This closes {record['task']['key']} without landing. Its work stays on {work['branch']}.")
        if sys.stdin.isatty():
            click.confirm("Close it without landing?", abort=True, err=True)


@commands.command()
@options.task
@click.argument("text", help=options.DASH_READS_INPUT)
@options.as_json
def comment(id: str, text: str, as_json: bool) -> None:
    """Comment on a task. A person's @mention wakes that agent."""
    updated = session.call("update_task", id=id, comment=text_or_input(text))
    sent = f"Sent to {', '.join(updated['sentTo'])}." if updated["sentTo"] else None
    report(updated, as_json, joined(f"Commented on {updated['task']['key']}.", sent, updated["hint"], by=" "))
