"""Adds the Inbox, the Board and the agents' pages to the app, and shows a browser its refusals as pages."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from api.web import (
    agents,
    assets,
    columns,
    connect,
    consent,
    inbox,
    live,
    push,
    receivers,
    settings,
    signin,
    task_forms,
    tasks,
    text,
)
from api.web.rendering import render
from board.refusals import Refusal

Handler = Callable[[Request, Any], Any]
# /tasks/new must come before /tasks/{key}.
PAGES = (
    *(assets, live, inbox, columns, task_forms, tasks, agents, push),
    *(signin, consent, settings, receivers, connect),
)


def add_pages(app: FastAPI) -> None:
    for module in PAGES:
        app.include_router(module.router, include_in_schema=False)
    for kind in (Refusal, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _for_browsers_or(app.exception_handlers[kind]))


def _for_browsers_or(for_programs: Handler) -> Handler:
    async def handle(request: Request, error: Exception) -> Any:
        status, message = _explain(error)
        wants_page = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith(
            "/api/"
        )
        if status < 400 or not wants_page:
            return await for_programs(request, error)
        heading = "Not found" if status == 404 else None
        return await render(request, "error.html", status, heading=heading, message=message)

    return handle


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return (
            error.status_code,
            "There is no page at this address." if error.status_code == 404 else error.detail,
        )
    if not isinstance(error, Refusal):
        return 400, "This address or form is incomplete. Reload the page and try again."
    # A refusal speaks to programs, of their fields and of what to call next. A person is spared that.
    field, message = error.details.get("field", ""), error.message
    if message.startswith(f"{field}: "):
        message = (
            f"{text.spaced(field.split('.')[-1].split('[')[0]).capitalize()}{message.removeprefix(field)}"
        )
    is_for_programs = field or error.code == "not_found" or "_" in error.hint
    return error.http_status, message if is_for_programs else f"{message} {error.hint}"
