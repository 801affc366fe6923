"""Creating a task, editing one, and pasting a list of them."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Json
from pydantic.alias_generators import to_camel

from claimboard.api.web.forms import Posted, with_plain_newlines
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visit, Visiting
from claimboard.board.basics.shapes import parse
from claimboard.board.core import check_kinds, members, tasks
from claimboard.board.pages import task as task_page
from claimboard.board.planning.saving import Shown
from claimboard.board.transfer.importing.operations import MAX_CHARACTERS

router = APIRouter()

# What "Create and add another" carries over: where a task goes, and not what it says.
KEPT_FOR_ANOTHER = {"status", "project", "parent", "priority", "labels", "reserved_for", "needs_review"}


class TaskForm(BaseModel, extra="allow"):
    """A task as the form's fields hold it. Each kind of check has one more field, `<kind>_check`."""

    title: str = ""
    description: str = ""
    priority: str = "normal"
    project: str = ""
    labels: str = ""
    due_at: str = ""
    parent: str = ""
    depends_on: str = ""
    reserved_for: str = ""
    needs_review: bool = False
    review_minutes: str = "4"
    checks: list[Json[dict[str, Any]]] = []

    def arguments(self, old_labels: Iterable[str] = ()) -> dict[str, Any]:
        added = [
            {"kind": name, to_camel(kind.needs): line.strip()}
            for name, kind in check_kinds.OF_TASKS.items()
            for line in str((self.model_extra or {}).get(f"{name}_check", "")).splitlines()
            if line.strip()
        ]
        return {
            "title": self.title,
            "description": with_plain_newlines(self.description),
            "priority": self.priority,
            "project": self.project.strip() or None,
            "labels": _split_labels(self.labels, old_labels),
            "dueAt": self.due_at or None,
            "parent": self.parent.strip() or None,
            "dependsOn": re.findall(r"[^\s,;]+", self.depends_on),
            "reservedFor": self.reserved_for or None,
            "needsReview": self.needs_review,
            "reviewMinutes": self.review_minutes or "4",
            "checks": [*self.checks, *added],
        }


def _split_labels(text: str, old_labels: Iterable[str]) -> list[str]:
    """Commas part the labels, except within one that the task has already."""
    whole = sorted((label for label in old_labels if "," in label), key=len, reverse=True)
    one = "|".join([*map(re.escape, whole), "[^,]*"])
    return list(filter(None, map(str.strip, re.findall(rf"\s*({one})\s*(?:,|$)", text))))


class Creation(TaskForm):
    status: str = "todo"
    another: bool = False


class Edit(TaskForm):
    before: Json[dict[str, Any]]


@router.get("/tasks/new")
async def new_task(visit: Visiting, needs_review: bool = False) -> Response:
    given: dict[str, Any] = {
        name: value for name, value in visit.request.query_params.items() if name in KEPT_FOR_ANOTHER
    }
    form = Creation(**given | {"needs_review": needs_review})
    if form.parent and "priority" not in given and (parent := await visit.read(tasks.lookup, form.parent)):
        form.priority = tasks.PRIORITIES[parent.priority]
    return await _show_form(visit, form)


@router.post("/tasks/new")
async def create_task(visit: Visiting, form: Annotated[Creation, Form()]) -> Response:
    created = await visit.call("create_tasks", tasks=[form.arguments() | {"status": form.status}])
    key = created.tasks[0].key
    kept = urlencode(form.model_dump(include=KEPT_FOR_ANOTHER))
    return redirect(f"/tasks/new?{kept}" if form.another else f"/tasks/{key}", f"{key} created")


@router.get("/tasks/{key}/edit")
async def edit_task(visit: Visiting, key: str) -> Response:
    task, parent = await visit.read(task_page.with_parent, key)
    form = TaskForm(
        title=task.title,
        description=task.description,
        priority=task.priority,
        project=task.project or "",
        labels=", ".join(task.labels),
        due_at=str(task.due_at or "").replace(" ", "T"),
        parent=parent.key if parent else "",
        depends_on=", ".join(dependency.key for dependency in task.depends_on),
        reserved_for=task.reserved_for or "",
        needs_review=task.needs_review,
        review_minutes=f"{task.review_minutes:g}",
        checks=[check.model_dump_json(by_alias=True) for check in task.checks],
    )
    before = json.dumps(form.arguments(task.labels), ensure_ascii=False)
    return await _show_form(visit, form, task=task, before=before)


@router.post("/tasks/{key}/edit")
async def save_task(visit: Visiting, key: str, form: Annotated[Edit, Form()]) -> Response:
    """Sends only what the person changed, so that what an agent changed meanwhile stands."""
    wanted = form.arguments(parse(Shown, form.before).labels)
    changes = {name: value for name, value in wanted.items() if value != form.before.get(name)}
    saved = await visit.call("save_task", id=key, shown=form.before, changes=changes)
    lost = f". The {' and the '.join(saved.overwritten)} had changed meanwhile: the timeline has that version"
    return redirect(f"/tasks/{saved.key}", f"Saved{lost if saved.overwritten else ''}")


@router.get("/tasks/paste")
async def paste_list(visit: Visiting, project: str = "") -> Response:
    return await visit.show("paste.html", project=project, most=MAX_CHARACTERS)


@router.post("/tasks/paste")
async def import_list(
    visit: Visiting,
    text: Posted = "",
    project: Posted = "",
    columns: Posted = "",
    date_order: Posted = "",
    format: Posted = "",
    preview: Posted = "",
) -> Response:
    report = await visit.call(
        "import_tasks",
        text=text,
        project=project.strip() or None,
        columns=[line for line in columns.split("\n") if line.strip()],
        dateOrder=date_order or None,
        format=format or None,
        dryRun=bool(preview),
    )
    if preview or report.skipped or report.changed or report.unmapped_fields:
        typed = (
            {"text": text, "columns": columns, "date_order": date_order, "format": format} if preview else {}
        )
        return await visit.show("paste.html", report=report, project=project, most=MAX_CHARACTERS, **typed)
    return redirect("/board", f"{report.created:,} task{'s' * (report.created != 1)} created")


async def _show_form(visit: Visit, form: TaskForm, **context: Any) -> Response:
    state = await visit.call("get_board_state", limit=0)
    choices = await visit.read(members.choices, "agent", "person")
    return await visit.show("task_form.html", form=form, projects=state.projects, members=choices, **context)
