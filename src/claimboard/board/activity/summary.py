"""get_summary: what was done, what waits, what failed or halted, and what it cost."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from claimboard.board.activity import readers
from claimboard.board.basics.shapes import Input, Output, Start, Time
from claimboard.board.calls.operations import operation
from claimboard.board.core import changes, controls, incidents, ledger, projects, tasks
from claimboard.board.core.inbox import IS_SHOWN
from claimboard.board.core.inbox_kinds import KINDS, NOTICE, STUCK, page_of
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import IS_OPEN, Task
from claimboard.board.storage.transaction import Tx

MOST_COUNTED = 1000
AFTERWARDS = {"done": "It was finished later.", "dropped": "It was dropped later."}


class Entry(Output):
    key: str | None = Field(None, description="Of its task")
    title: str | None = None
    text: str
    path: str = Field(description="Of its page in the web app")
    at: Time


class Summary(ledger.Usage):
    since: Time
    done: list[Entry]
    waiting: list[Entry]
    failed: list[Entry]
    halted: list[Entry]
    counts: dict[str, int] = Field(description="How many each list has in all, up to 1,000")
    headline: str


class GetSummary(Input):
    since: Start | None = Field(None, description="Left out, it is when you last looked, or a day ago")
    limit: int = Field(20, ge=1, le=200, description="For each list")


@operation(Who.PEOPLE)
def get_summary(tx: Tx, args: GetSummary) -> Summary:
    """What was finished since a time, what waits for people now, what failed or halted, and what it cost. Each
    problem is named once, however often it happened."""
    return of(tx, readers.last_look(tx) if args.since is None else args.since, args.limit)


def of(tx: Tx, since: float, limit: int) -> Summary:
    finished, items = _finished(tx, since), _open_items(tx)
    decisions = [item for item in items if item.kind != STUCK.name]
    noted = tx.all(
        f"""SELECT i.*, t.number, t.title, t.status FROM incidents i LEFT JOIN tasks t ON t.id = i.task_id
            WHERE i.workspace_id = :workspace AND noted_at >= :since ORDER BY noted_at DESC LIMIT {MOST_COUNTED}""",
        since=since,
    )
    # What holds now takes the place of what was noted about the same subject.
    failed = {item.task_id: _of_item(item) for item in items if item.kind == STUCK.name}
    halted = dict(_halted_now(tx, since))
    for incident in noted:
        (failed if incident.kind == "failed" else halted).setdefault(incident.id, _of_incident(incident))
    counts = {"done": len(finished), "waiting": len(decisions), "failed": len(failed), "halted": len(halted)}
    usage = ledger.usage(ledger.spent(tx, "workspace", since=since))
    return Summary(
        **dict(usage),
        since=since,
        done=[_of_finished(tx, tx.get(Task, id)) for id in finished[:limit]],
        waiting=[_of_item(item) for item in decisions[:limit]],
        failed=[*failed.values()][:limit],
        halted=[*halted.values()][:limit],
        counts=counts,
        headline=_headline(counts, usage),
    )


def _headline(counts: dict[str, int], usage: ledger.Usage) -> str:
    parts = (f"{count:,}{'+' if count >= MOST_COUNTED else ''} {name}" for name, count in counts.items())
    return f"{', '.join(parts)}. Cost: {usage.cost}."


def _finished(tx: Tx, since: float) -> list[str]:
    """Without the tasks that were imported as done."""
    return tx.column(
        f"""SELECT id FROM (
                SELECT id, moved_at, attempts, assignee_id FROM tasks WHERE workspace_id = :workspace
                  AND status = 'done' AND NOT ({IS_OPEN}) AND moved_at >= :since
                ORDER BY moved_at DESC LIMIT {MOST_COUNTED}) AS newest
            WHERE attempts > 0 OR assignee_id IS NOT NULL ORDER BY moved_at DESC""",
        since=since,
    )


def _of_finished(tx: Tx, task: Task) -> Entry:
    landed, by = changes.last_landed(tx, task.id), tx.name_of(task.assignee_id)
    text = f"Landed as {str(landed.landed_as)[:10]}" if landed else "Done"
    key = tasks.key(task)
    return Entry(
        key=key,
        title=task.title,
        text=f"{text}, by {by}." if by else f"{text}.",
        path=f"/tasks/{key}",
        at=task.moved_at,
    )


def _open_items(tx: Tx) -> list[Any]:
    return tx.all(
        f"""SELECT i.id, i.kind, i.task_id, i.created_at, substr(i.text, 1, 1000) AS text, t.number, t.title
            FROM inbox_items i CROSS JOIN tasks t WHERE {IS_SHOWN} AND i.id < :notices AND t.id = i.task_id
            ORDER BY i.id LIMIT {MOST_COUNTED}""",
        notices=NOTICE.id_prefix,
    )


def _of_item(item: Any) -> Entry:
    text = f"It {KINDS[item.kind].headline}: {incidents.gist(item.text)}"
    return Entry(key=tasks.key(item), title=item.title, text=text, path=page_of(item.id), at=item.created_at)


def _of_incident(row: Any) -> Entry:
    text = f"{row.text} {AFTERWARDS.get(row.status, '')}".strip()
    return Entry(
        key=row.task_id and tasks.key(row), title=row.title, text=text, path=row.path, at=row.noted_at
    )


def _halted_now(tx: Tx, since: float) -> Iterator[tuple[str, Entry]]:
    for control in controls.stops(tx).controls:
        if control.paused_at is not None:
            entry = Entry(text=controls.why(tx, control), path="/agents", at=control.paused_at)
            yield incidents.subject(control.id, "paused"), entry
        if (control.spent_until or 0) > tx.now:
            yield (
                control.id,
                Entry(text=controls.limit_reached(tx, control), path="/settings/limits", at=tx.now),
            )
    for project in tx.all("SELECT * FROM projects WHERE workspace_id = :workspace AND noticed IS NOT NULL"):
        if (waits := projects.why_it_waits(tx, project)) and not projects.pause_of(tx, project):
            text = f"Changes wait in the project {project.name}. {waits[0]}"
            yield project.id, Entry(text=text, path="/board", at=project.troubled_at or tx.now)
    for runner in tx.all(
        "SELECT * FROM runners WHERE workspace_id = :workspace AND listening_until > :now AND reported"
    ):
        text = f"{tx.name_of(runner.agent_id)}: Its runner is backing off. {runner.trouble}"
        entry = Entry(text=text, path=f"/agents/{runner.agent_id}", at=tx.now)
        yield incidents.subject(runner.agent_id, "waits"), entry
    if absence := _absence(tx, since):
        yield "server", absence


def _absence(tx: Tx, since: float) -> Entry | None:
    away = tx.first(
        """SELECT count(*) AS times, sum(began_at - left_at) AS seconds, max(began_at) AS last_at
           FROM (SELECT began_at, lag(beat_at) OVER (ORDER BY id) AS left_at FROM uptimes) AS gaps
           WHERE began_at >= :since AND left_at IS NOT NULL""",
        since=max(since, tx.workspace.created_at),
    )
    if not away.times:
        return None
    times = "once" if away.times == 1 else f"{away.times} times"
    text = f"The server was away {times}, for {duration(away.seconds)}. No lease ran out meanwhile."
    return Entry(text=text, path="/agents", at=away.last_at)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
