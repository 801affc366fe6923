"""A project that has a repository: who verifies and lands for it, what holds it up, and telling people so."""

from dataclasses import dataclass

from claimboard.board.core import controls, inbox, outbox
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.code import Project
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.transaction import Tx

HAS_A_RUNNER = "(SELECT 1 FROM turns WHERE job_id = j.id AND ended_at IS NULL) IS NOT NULL"  # Of the row `j`.
WAITING = "waiting"


@dataclass(frozen=True)
class Trouble:
    """Something that keeps changes from landing, and is no task's fault."""

    meaning: str
    is_told_at_once: bool  # The others may pass by themselves.
    spares_some: bool  # Changes are then tried one by one, since some may land all the same.


TROUBLES = {
    "base_fails": Trouble(
        "The base fails verify by itself. No task is blamed, and a change that mends it can still land.",
        is_told_at_once=True,
        spares_some=True,
    ),
    "rewritten": Trouble(
        "The base's history was rewritten. Put it back, or accept the new history with "
        "`claimboard projects resume` or on the Board.",
        is_told_at_once=True,
        spares_some=False,
    ),
    "checkout": Trouble(
        "The base is checked out, and moving it would touch changes that were made there. Commit or stash "
        "them, or switch to another branch.",
        is_told_at_once=True,
        spares_some=False,
    ),
    "refused": Trouble("The push to the base is refused.", is_told_at_once=False, spares_some=True),
    "crashed": Trouble("A runner could not try the landing.", is_told_at_once=False, spares_some=True),
    "moving": Trouble(
        "The base moved while a batch was being verified, so that had to start again.",
        is_told_at_once=False,
        spares_some=False,
    ),
    "lost": Trouble(
        "A runner was lost while it was landing. `claimboard agent`, in the repository, starts one.",
        is_told_at_once=False,
        spares_some=False,
    ),
}


def named(tx: Tx, name: str | None) -> Project | None:
    statement = "SELECT * FROM projects WHERE workspace_id = :workspace AND name = :name"
    project: Project | None = tx.first(statement, name=name) if name else None
    return project


def ensure(tx: Tx, name: str) -> Project:
    project: Project = named(tx, name) or tx.insert(Project, id=new_id("prj"), name=name)
    return project


def runner_ids(tx: Tx, project: Project) -> list[str]:
    return tx.column("SELECT agent_id FROM project_runners WHERE project_id = :id", id=project.id)


def topic(workspace_id: str) -> str:
    """Much of a landing is no event. Open pages hear of it all the same."""
    return f"landings:{workspace_id}"


def tell(tx: Tx, project_id: str, step: str, waited_from: float = 0) -> None:
    """Follows whatever changes a project's work: its runners and its workflow hear, and its notice is timed."""
    project = tx.get(Project, project_id)
    is_held_up = _is_held_up(tx, project)
    if project.trouble and not (is_held_up or TROUBLES[project.trouble].is_told_at_once):
        tx.update(Project, project, troubled_at=None)  # The next change has not waited for it yet.
    since = _waiting_since(tx, project)
    if since is None and project.noticed == WAITING:
        withdraw_notice(tx, project)
    notice_at = None
    is_told = project.noticed == WAITING or (project.noticed and is_held_up)
    if since and not is_told and not pause_of(tx, project):
        notice_at = max(max(since, waited_from) + tx.settings.lease_seconds, project.notice_at or 0)
    tx.update(Project, project, notice_at=notice_at, revision=project.revision + 1)
    outbox.tell(tx, "landing", project.id, step)
    tx.wake(topic(project.workspace_id))
    for agent_id in runner_ids(tx, project):
        tx.wake(agent_id)


def pause_of(tx: Tx, project: Project, agent_id: str | None = None) -> Control | None:
    """Verifying and landing cost no model anything, so a spend limit does not stop them."""
    control = controls.stops(tx).first(agent_id, project.name)
    return control if control and control.paused_at is not None else None


def _is_held_up(tx: Tx, project: Project) -> bool:
    """A trouble ends only with a landing, so it can outlast the changes that met it."""
    statement = "SELECT 1 FROM changes WHERE project_id = :id AND state = 'queued' LIMIT 1"
    return bool(project.trouble and tx.value(statement, id=project.id))


def _waiting_since(tx: Tx, project: Project) -> float | None:
    waits = tx.first(
        f"""SELECT (SELECT waiting_at FROM changes j WHERE project_id = :id AND state = 'unverified'
                      AND (trouble IS NOT NULL OR NOT {HAS_A_RUNNER}) ORDER BY waiting_at LIMIT 1) AS change,
                   (SELECT created_at FROM batches j WHERE project_id = :id AND ended_at IS NULL
                      AND NOT {HAS_A_RUNNER}) AS batch""",
        id=project.id,
    )
    troubled_at = project.troubled_at if _is_held_up(tx, project) else None
    return min(filter(None, [waits.change, waits.batch, troubled_at]), default=None)


def why_it_waits(tx: Tx, project: Project) -> tuple[str, str | None] | None:
    """What holds the project's changes up, in words, and what a runner printed about it."""
    if _waiting_since(tx, project) is None:
        return None
    if pause := pause_of(tx, project):
        return controls.why(tx, pause), None
    if project.trouble and _is_held_up(tx, project):
        return TROUBLES[project.trouble].meaning, project.trouble_log
    if log := tx.value(
        "SELECT trouble FROM changes WHERE project_id = :id AND state = 'unverified' AND trouble <> '' LIMIT 1",
        id=project.id,
    ):
        return "A runner could not verify a change.", log
    if not runner_ids(tx, project):
        return "No agent may verify and land here. Name one with `claimboard init`.", None
    return "No runner is free to verify or land. `claimboard agent`, in the repository, starts one.", None


def notify(tx: Tx, project: Project, about: str, why: str, log: str | None) -> None:
    """A project has one such notice at a time, and one that was dismissed is not repeated."""
    if project.noticed != about:
        withdraw_notice(tx, project)
        notice = inbox.notice_with_quote(tx, f"Changes wait in the project {project.name}. {why}", log or "")
        tx.update(Project, project, notice_id=notice.id, noticed=about)


def notify_if_due(tx: Tx, project_id: str) -> None:
    project = tx.get(Project, project_id)
    if project.notice_at is not None and project.notice_at <= tx.now:
        if waits := why_it_waits(tx, project):
            notify(tx, project, WAITING, *waits)
        tell(tx, project.id, "notice")


def withdraw_notice(tx: Tx, project: Project) -> None:
    inbox.withdraw_notice(tx, project.notice_id)
    tx.update(Project, project, notice_id=None, noticed=None)


def note_trouble(tx: Tx, project: Project, kind: str, log: str) -> None:
    tx.update(Project, project, trouble=kind, trouble_log=log, troubled_at=project.troubled_at or tx.now)
    if TROUBLES[kind].is_told_at_once:
        notify(tx, project, kind, TROUBLES[kind].meaning, log[-inbox.QUOTED_CHARACTERS :])


def end_trouble(tx: Tx, project: Project) -> None:
    if project.trouble:
        withdraw_notice(tx, project)
        tx.update(
            Project, project, trouble=None, trouble_log=None, troubled_at=None, retries=0, retry_at=None
        )
        tx.run(
            "UPDATE changes SET passed_over = FALSE WHERE project_id = :id AND state = 'queued' AND passed_over",
            id=project.id,
        )
