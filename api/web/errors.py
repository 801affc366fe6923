"""Shows a browser its refusals as pages, in words that are meant for a person."""

from collections.abc import Callable
from typing import Any

from fastapi import Request
from starlette.exceptions import HTTPException

from claimboard.api.web import text
from claimboard.api.web.rendering import render
from claimboard.board.basics.refusals import Refusal

Handler = Callable[[Request, Any], Any]


def as_page_or(for_programs: Handler) -> Handler:
    async def handle(request: Request, error: Exception) -> Any:
        status, message = _explain(error)
        wants_page = "text/html" in request.headers.get("accept", "")
        if status < 400 or not wants_page or request.url.path.startswith("/api/"):
            return await for_programs(request, error)
        heading = "Not found" if status == 404 else None
        return await render(request, "error.html", status, heading=heading, message=message)

    return handle


def in_plain_words(refusal: Refusal) -> str:
    """A refusal speaks to programs, of their fields and of what to call next. A person is spared that."""
    field, message = refusal.details.get("field", ""), refusal.message
    if message.startswith(f"{field}: "):
        name = field.split(".")[-1].split("[")[0]
        message = text.spaced(name).capitalize() + message.removeprefix(field)
    if "CLAIMBOARD_" in refusal.hint:  # It names a setting, which only a person can change.
        return f"{message.removesuffix('.')}. {refusal.hint}"
    hint_is_for_programs = field or refusal.code == "not_found" or "_" in refusal.hint
    return message if hint_is_for_programs else f"{message} {refusal.hint}"


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.http_status, in_plain_words(error)
    if not isinstance(error, HTTPException):
        return 400, "This address or form is incomplete. Reload the page and try again."
    if error.status_code == 404:
        return 404, "There is no page at this address."
    return error.status_code, error.detail
