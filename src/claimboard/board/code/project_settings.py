"""Naming a project's runners, and seeing how its changes stand."""

import json

from pydantic import Field

from claimboard.board.basics.refusals import Refusal, invalid, not_found
from claimboard.board.basics.shapes import Id, Input, Name, Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.code import jobs
from claimboard.board.core import changes, events, members, projects, turns
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.code import Project, ProjectRunner
from claimboard.board.storage.transaction import Tx

MOST_PROJECTS = 200


class Named(Output):
    id: str
    name: str | None


class ProjectView(Output):
    id: str
    name: str
    runners: list[Named] = Field(description="The agents that may verify and land")
    batch: list[str] = Field(description="The tasks that a runner is trying to land now")
    trouble: str | None
    waits_because: str | None
    log: str | None = Field(description="What a runner printed about that")


def view(tx: Tx, project: Project) -> ProjectView:
    batch = changes.open_batch(tx, project.id)
    why, log = projects.why_it_waits(tx, project) or (None, None)
    return ProjectView(
        id=project.id,
        name=project.name,
        runners=[Named(id=id, name=tx.name_of(id)) for id in projects.runner_ids(tx, project)],
        batch=json.loads(batch.task_keys) if batch and turns.on_job(tx, batch.id) else [],
        trouble=project.trouble,
        waits_because=why,
        log=log,
    )


class Projects(Output):
    projects: list[ProjectView]


class ListProjects(Input):
    name: Name | None = None


@operation(Who.ANYONE)
def list_projects(tx: Tx, args: ListProjects) -> Projects:
    """The first 200 projects that have a repository, with their runners, what is landing, and why anything waits."""
    rows = tx.all(
        f"""SELECT * FROM projects WHERE workspace_id = :workspace {"AND name = :name" if args.name else ""}
            ORDER BY name LIMIT {MOST_PROJECTS}""",
        name=args.name,
    )
    return Projects(projects=[view(tx, project) for project in rows])


class UpdateProject(Write):
    name: Name
    runners: list[Id] | None = Field(
        None, max_length=100, description="Agents' ids or names. It replaces the list"
    )


class OneProject(Output):
    project: ProjectView


@operation(Who.PEOPLE)
def update_project(tx: Tx, args: UpdateProject) -> OneProject:
    """Name the agents whose runners may verify and land a project's changes. The project is made if it is new."""
    project = projects.ensure(tx, args.name)
    if args.runners is not None:
        named = [members.resolve(tx, reference, "runners") for reference in args.runners]
        if person := next((member for member in named if member.kind != "agent"), None):
            raise invalid("runners", f"{person.name} is a person", "Name agents.")
        _set_runners(tx, project, {agent.id for agent in named})
        events.log(tx, "project.edited", project=project.name, runners=sorted(agent.name for agent in named))
    return OneProject(project=view(tx, project))


def forget_runner(tx: Tx, agent_id: str) -> None:
    statement = "SELECT project_id FROM project_runners WHERE workspace_id = :workspace AND agent_id = :id"
    for id in tx.column(statement, id=agent_id):
        project = tx.get(Project, id)
        _set_runners(tx, project, set(projects.runner_ids(tx, project)) - {agent_id})


def _set_runners(tx: Tx, project: Project, agent_ids: set[str]) -> None:
    tx.run("DELETE FROM project_runners WHERE project_id = :id", id=project.id)
    tx.insert_many(ProjectRunner, [{"project_id": project.id, "agent_id": id} for id in sorted(agent_ids)])
    for turn in turns.on_jobs_of(tx, project.id):
        if turn.agent_id not in agent_ids:
            jobs.give_up(tx, turn, "cancelled")
    projects.tell(tx, project.id, "runners")


class ResumeLanding(Write):
    name: Name


@operation(Who.PEOPLE)
def resume_landing(tx: Tx, args: ResumeLanding) -> OneProject:
    """Accept the new history of a base that was rewritten, so that changes land on it again."""
    project = projects.named(tx, args.name)
    if project is None:
        raise not_found("project", args.name, "list_projects has them.")
    if project.trouble != "rewritten":
        raise Refusal(
            "not_halted", f"The landing of {project.name} is not halted.", "There is nothing to accept."
        )
    for turn in turns.on_jobs_of(tx, project.id):
        if turn.kind == "land":  # It would report the old history again.
            jobs.give_up(tx, turn, "cancelled")
    tx.update(Project, project, base_tip=None)
    projects.end_trouble(tx, project)
    events.log(tx, "project.edited", project=project.name, resumed=True)
    projects.tell(tx, project.id, "retry")
    return OneProject(project=view(tx, project))
