"""A task's change to a repository: reading it, mending it and reverting it, and the projects in which it lands."""

import sys

import click

from claimboard.cli import lookups, options, prose, session
from claimboard.cli.output import note, print_json, report, table
from claimboard.cli.refusals import refusal

commands = click.Group()


@commands.command()
@options.task
@click.option("--since", is_flag=True, help="Only what changed since a person last reviewed it.")
@click.option("--stat", is_flag=True, help="List the files instead.")
@click.option("--receipt", metavar="ID", show_default="the latest", help="An earlier receipt's change.")
@options.as_json
def diff(id: str, since: bool, stat: bool, receipt: str | None, as_json: bool) -> None:
    """Print a task's change. In a pipe, it is a patch for `git apply`."""
    from claimboard.cli.repository import printing

    found = session.call("get_diff", id=id, receiptId=receipt)
    if as_json:
        return print_json(found)
    if since and found["sincePatch"] is None:
        message = f"{found['key']} has no reviewed change before this one to compare it with."
        raise refusal("not_found", message, "Leave out --since to see the whole change.")
    if stat:
        return printing.list_files(found, since)
    return printing.show(found, since) if sys.stdout.isatty() else printing.write_patch(found, since)


@commands.command()
@options.task
@click.argument("commit", help="Any revision of this checkout, such as HEAD, or a hash on the remote.")
@options.as_json
def land(id: str, commit: str, as_json: bool) -> None:
    """Finish a task with a commit of your own. A runner verifies and lands it."""
    from claimboard.cli.repository import mending

    with session.connect() as client:
        sent = mending.submit(client, id, commit)
    report(sent, as_json, prose.stub(sent["task"]))


@commands.command()
@options.task
@options.as_json
def revert(id: str, as_json: bool) -> None:
    """Take a landed task's commit off the base, through a new task."""
    sent = session.call("revert_task", id=id)
    report(sent, as_json, prose.stub(sent["task"]))


@commands.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def projects(context: click.Context, as_json: bool) -> None:
    """List the projects that have a repository, name their runners, or resume a landing."""
    if context.invoked_subcommand:
        return
    listed = session.call("list_projects")
    if as_json:
        print_json(listed)
        return
    rows = ((each["name"], _runners(each), " ".join(each["batch"])) for each in listed["projects"])
    table(
        ("name", "runners", "landing"), rows, "There are none. `claimboard init`, in a repository, adds one."
    )
    for each in listed["projects"]:
        if waits := prose.joined(prose.landing(each, batch=False), prose.item("Log", each["log"]), by="\n"):
            note(waits)


def _runners(project: prose.Json) -> str:
    return ", ".join(runner["name"] for runner in project["runners"])


@projects.command()
@click.argument("project")
@click.argument("agents", nargs=-1, metavar="[AGENT]...", help="Ids or exact names. They replace the list.")
@click.option("--none", "nobody", is_flag=True, help="Empty the list.")
@options.as_json
def runners(project: str, agents: tuple[str, ...], nobody: bool, as_json: bool) -> None:
    """Show or name the agents that may verify and land a project's changes."""
    if agents and nobody:
        raise click.UsageError("Name agents, or pass --none.")
    if agents or nobody:
        found = session.call("update_project", name=project, runners=list(agents))["project"]
    elif (found := lookups.project(project)) is None:
        raise refusal("not_found", f"There is no project {project!r}.", "`claimboard projects` lists them.")
    report({"project": found}, as_json, _runners(found) or "No agent may verify and land.")


@projects.command()
@click.argument("project", required=False, help="Needed only if several are halted.")
@options.as_json
def resume(project: str | None, as_json: bool) -> None:
    """Accept the new history of a base that was rewritten, so that changes land again."""
    if project is None:
        listed = session.call("list_projects")["projects"]
        halted = [each["name"] for each in listed if each["trouble"] == "rewritten"]
        if not halted:
            raise refusal("not_halted", "No project's landing is halted.", "There is nothing to accept.")
        if len(halted) > 1:
            raise click.UsageError(f"Name one of {', '.join(map(repr, halted))}.")
        [project] = halted
    report(session.call("resume_landing", name=project), as_json, f"Changes land in {project} again.")
