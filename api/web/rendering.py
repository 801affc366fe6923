"""Turns a template into a page, and carries a one-line message across a redirect."""

import asyncio
import json
import secrets
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote, unquote
from zlib import crc32

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader

from claimboard.api.calls import board_of
from claimboard.api.web import text
from claimboard.api.web.assets import asset
from claimboard.api.web.session import visitor
from claimboard.board.basics.shapes import as_time
from claimboard.board.core import attachments, check_kinds, checks, inbox_kinds
from claimboard.board.pages import inbox, steering
from claimboard.board.storage.transaction import Tx

FLASH_COOKIE = "claimboard_flash"

templates = Environment(
    loader=PackageLoader("claimboard.api.web"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"asset": asset, "INBOX_KINDS": inbox_kinds.KINDS, "CHECK_KINDS": check_kinds.KINDS}
templates.globals |= {
    "LARGEST_ATTACHMENT": attachments.LARGEST_BYTES,
    "MOST_ATTACHMENTS": inbox.MOST_ATTACHMENTS,
}
templates.filters |= {
    "markdown": text.markdown,
    "exact": text.exact,
    "printed": text.printed,
    "uncoloured": text.uncoloured,
    "gist": text.gist,
    "spaced": text.spaced,
    "json": partial(json.dumps, ensure_ascii=False),
    "zip": zip,
    "moment": as_time,
    "options": lambda members: [(member.id, member.name) for member in members],
    "checksum": lambda name: crc32(name.encode()),
    "described": lambda task_checks: [verdict.label for verdict in checks.plan(task_checks, [])],
}
templates.tests["web_address"] = text.is_web_address


def _on_every_page(tx: Tx) -> dict[str, Any]:
    return {"inbox_count": inbox.count(tx), "banners": steering.banners(tx)}


async def render(request: Request, template: str, /, status_code: int = 200, **context: Any) -> HTMLResponse:
    person = await visitor(request)
    flash = unquote(request.cookies.get(FLASH_COOKIE, ""))
    shell = {
        "request": request,
        "form_key": secrets.token_hex(16),
        "person_name": person.name if person else "",
        **(await board_of(request).read(person, _on_every_page) if person else {}),
        "flash": flash,
        "is_demo": request.app.state.is_demo,
        "now": datetime.now(UTC),
    }
    # In a thread, so that agents' calls do not wait while a long text is rendered.
    page = await asyncio.to_thread(
        text.in_limited_time, partial(templates.get_template(template).render, shell | context)
    )
    response = HTMLResponse(page, status_code, headers={"Cache-Control": "no-store"})
    if flash:
        response.delete_cookie(FLASH_COOKIE)
    return response


def redirect(address: str, flash: str = "") -> Response:
    """Ends a form's post."""
    return with_flash(RedirectResponse(address, 303), flash)


def with_flash(response: Response, flash: str) -> Response:
    """The next page shows it once."""
    if flash:
        response.set_cookie(FLASH_COOKIE, quote(flash[:300]), max_age=30, httponly=True, samesite="strict")
    return response
