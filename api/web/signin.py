"""Signing in and out, and the page behind a one-time link. The Origin check stands in for the session key here."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from claimboard.api import admin_commands
from claimboard.api.addresses import is_from_this_machine, peer_of
from claimboard.api.calls import board_of
from claimboard.api.web.errors import in_plain_words
from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect, render, with_flash
from claimboard.api.web.session import Person, is_https, visitor, with_cookie
from claimboard.board.authentication import links, passwords, sessions
from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.storage.transaction import Caller

router = APIRouter()
# A second slash, or a backslash, would name another site.
OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/signin")
async def sign_in_page(request: Request, next: str = "", workspace: str = "") -> Response:
    if await visitor(request):
        return redirect(_own_page(next))
    return await _sign_in_form(request, 200, workspace=workspace)


@router.post("/signin")
async def sign_in(
    request: Request, next: str = "", workspace: Posted = "", name: Posted = "", password: Posted = ""
) -> Response:
    try:
        _require_public_scheme(request)
        typed = {"workspace": workspace, "name": name, "password": password}
        signed_in = await _call_as_stranger(request, "sign_in", **typed, address=peer_of(request))
    except Refusal as refusal:
        page = await _sign_in_form(
            request, refusal.http_status, workspace=workspace, name=name, problem=in_plain_words(refusal)
        )
        if wait := refusal.details.get("retry_after_seconds"):
            page.headers["Retry-After"] = str(wait)
        return page
    return await let_in(request, signed_in.session_key, _own_page(next))


@router.post("/signout")
async def sign_out(request: Request, person: Person) -> Response:
    await board_of(request).call(person, "sign_out", {})
    return with_cookie(request, redirect("/signin", "Signed out"), "")


@router.get("/join/{token}")
async def join_page(request: Request, token: str) -> Response:
    return await _join_form(request, token, 200)


@router.post("/join/{token}")
async def join(
    request: Request,
    token: str,
    name: Posted = "",
    password: Posted = "",
    workspace: Posted = "",
    purpose: Posted = "",
) -> Response:
    try:
        _require_public_scheme(request)
        joined = await _join_or_sign_in(request, token, workspace, name=name, password=password)
    except Refusal as refusal:
        return await _join_form(
            request, token, refusal.http_status, name=name, problem=in_plain_words(refusal)
        )
    return await let_in(request, joined.session_key, "/connect" if purpose == "first_run" else "/inbox")


async def _join_or_sign_in(request: Request, token: str, workspace: str, **typed: str) -> Any:
    """A form that is sent again finds its link used up, and holds the password that it has just set."""
    try:
        return await _call_as_stranger(request, "join", token=token, **typed)
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
    return await _call_as_stranger(request, "sign_in", workspace=workspace, **typed, address=peer_of(request))


async def let_in(request: Request, session_key: str, next_page: str, flash: str = "") -> Response:
    """The only page that ever holds the key. In an address, it could follow a redirect to another port."""
    page = await render(request, "signed_in.html", session_key=session_key, next_page=next_page)
    return with_cookie(request, with_flash(page, flash), sessions.cookie_for(session_key))


async def _call_as_stranger(request: Request, procedure: str, /, **arguments: str) -> Any:
    return await board_of(request).call(Caller.stranger(peer_of(request)), procedure, arguments)


async def _sign_in_form(request: Request, status_code: int, **context: str) -> Response:
    in_use = await board_of(request).read(None, passwords.workspaces_in_use)
    if is_from_this_machine(request):  # The server's paths are no business of other strangers.
        context["link_command"] = admin_commands.command(board_of(request), "link")
    return await render(request, "signin.html", status_code, workspaces=len(in_use), **context)


async def _join_form(request: Request, token: str, status_code: int, **context: str) -> Response:
    try:
        offer = await links.offer(board_of(request), token)
    except Refusal as refusal:
        words = {"heading": "This link does not work", "message": refusal.message, "hint": refusal.hint}
        return await render(request, "error.html", refusal.http_status, **words)
    return await render(
        request, "join.html", status_code, offer=offer, shortest=passwords.SHORTEST, **context
    )


def _require_public_scheme(request: Request) -> None:
    """A browser on plain HTTP would silently drop the secure cookie."""
    settings = board_of(request).settings
    if is_https(settings) and request.headers.get("origin", "").startswith("http:"):
        raise forbidden("Signing in needs this server's secure address.", f"Go to {settings.base_url}.")


def _own_page(address: str) -> str:
    return address if OWN_PAGE.fullmatch(address) else "/inbox"
