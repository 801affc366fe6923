"""Adds the pages to the app."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from claimboard.api.web import (
    activity,
    agents,
    assets,
    attachments,
    changes,
    columns,
    connect,
    consent,
    errors,
    inbox,
    live,
    logins,
    logs,
    push,
    receivers,
    settings,
    signin,
    steering,
    task_forms,
    tasks,
)
from claimboard.api.web.session import SignInNeeded, send_to_sign_in
from claimboard.board.basics.refusals import Refusal

# /tasks/new and /tasks/attachments must come before /tasks/{key}.
PAGES = (
    attachments,
    *(assets, live, logs, inbox, columns, task_forms, tasks, changes, agents, push),
    *(signin, consent, logins, settings, receivers, connect, steering, activity),
)


def add_pages(app: FastAPI) -> None:
    for module in PAGES:
        app.include_router(module.router, include_in_schema=False)
    app.exception_handler(SignInNeeded)(send_to_sign_in)
    for kind in (Refusal, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, errors.as_page_or(app.exception_handlers[kind]))
