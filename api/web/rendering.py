"""Turns a template into a page, and carries a one-line message across a redirect."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader

from api.web import text
from api.web.assets import asset

FLASH_COOKIE = "claimboard_flash"

templates = Environment(
    loader=PackageLoader("api.web"), autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
)
templates.globals["asset"] = asset
templates.filters |= {"markdown": text.markdown, "exact": text.exact}
templates.tests["web_address"] = text.is_web_address


async def render(request: Request, template: str, /, status_code: int = 200, **context: Any) -> HTMLResponse:
    """The layout reads `csrf` and `person_name` from `request.state`, where the session leaves them."""
    flash = unquote(request.cookies.get(FLASH_COOKIE, ""))
    shell = {
        "request": request,
        "csrf": getattr(request.state, "csrf", ""),
        "person_name": getattr(request.state, "person_name", ""),
        "flash": flash,
        "now": datetime.now(UTC),
    }
    page = templates.get_template(template).render(shell | context)
    response = HTMLResponse(page, status_code, headers={"Cache-Control": "no-store"})
    if flash:
        response.delete_cookie(FLASH_COOKIE)
    return response


def redirect(address: str, flash: str = "") -> RedirectResponse:
    """Ends a form's post. The next page shows `flash` once."""
    response = RedirectResponse(address, 303)
    if flash:
        response.set_cookie(FLASH_COOKIE, quote(flash[:300]), max_age=30, httponly=True, samesite="strict")
    return response
