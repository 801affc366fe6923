"""The page on which a person lets an OAuth client act as an agent."""

import re
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from authlib.common.security import is_secure_transport
from authlib.oauth2 import OAuth2Error
from fastapi import APIRouter, Request, Response

from claimboard.api.addresses import is_loopback, origin_of
from claimboard.api.calls import board_of
from claimboard.api.oauth import clients
from claimboard.api.oauth.protocol import Asked, Server
from claimboard.api.oauth.routes import NEEDS_HTTPS
from claimboard.api.web.errors import in_plain_words
from claimboard.api.web.forms import Posted
from claimboard.api.web.headers import POLICY_FOR_LEAVING
from claimboard.api.web.rendering import render
from claimboard.api.web.session import Person
from claimboard.board.authentication.oauth import connections
from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import members
from claimboard.board.storage.transaction import Caller, Tx

router = APIRouter()


@router.get("/oauth/authorize")
async def ask(request: Request, person: Person) -> Response:
    """Only for somebody signed in, so a stranger can make the server neither fetch nor redirect."""
    await _prepare(request, person)
    return await _show(request, person)


@router.post("/oauth/authorize")
async def decide(
    request: Request,
    person: Person,
    decision: Posted = "",
    act_as: Posted = "",
    agent: Posted = "",
    name: Posted = "",
) -> Response:
    await _prepare(request, person)

    board, approved = board_of(request), None

    def respond(tx: Tx) -> Response:
        server, grant = _validated(tx, request)
        return server.create_authorization_response(grant.request, approved, grant)

    try:
        if decision == "allow":
            choice = {"name": name} if act_as == "new" else {"agent": agent}
            asked = await board.read(person, lambda tx: _what_is_asked(tx, request))
            approved = await board.call(person, "approve_client", asked | choice)
        return await board.read(person, respond)
    except OAuth2Error as error:
        return await _refuse(request, error)
    except Refusal as refusal:
        problem = in_plain_words(refusal) if name.strip() else "Give the agent a name, or choose one."
        return await _show(
            request, person, refusal.http_status, problem=problem, act_as=act_as, new_name=name
        )


async def _prepare(request: Request, person: Caller) -> None:
    if not is_secure_transport(origin_of(request)):
        raise Refusal("invalid_argument", NEEDS_HTTPS, "")
    query = request.query_params
    await clients.learn(board_of(request), person, query.get("client_id", ""), query.get("redirect_uri", ""))


def _validated(tx: Tx, request: Request) -> tuple[Server, Any]:
    server = Server(tx, origin_of(request))
    asked = Asked("GET", server.issuer, request.query_params, request.headers)
    return server, server.get_consent_grant(asked, tx.caller)


def _what_is_asked(tx: Tx, request: Request) -> dict[str, Any]:
    _, grant = _validated(tx, request)
    payload = grant.request.payload
    return {
        "clientId": grant.request.client.row.id,
        "redirectUri": payload.redirect_uri,
        "codeChallenge": payload.data["code_challenge"],
    }


async def _show(request: Request, person: Caller, status_code: int = 200, **typed: str) -> Response:
    try:
        facts = await board_of(request).read(person, lambda tx: _facts(tx, request))
    except OAuth2Error as error:
        return await _refuse(request, error)
    page = await render(request, "consent.html", status_code, **facts | typed)
    page.headers["Content-Security-Policy"] = POLICY_FOR_LEAVING
    return page


def _facts(tx: Tx, request: Request) -> dict[str, Any]:
    _, grant = _validated(tx, request)
    client = grant.request.client.row
    agents = members.choices(tx, "agent")
    last = connections.last_agent_of(tx, client)
    if last and last not in agents:
        agents.insert(0, last)
    # Claude Code adds the server's name in brackets.
    stem = re.sub(r"\W+", "-", client.name.partition(" (")[0].lower()).strip("-")[:60] or "agent"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return {
        "client": client,
        "home": urlsplit(client.id).hostname,
        "destination": urlsplit(grant.redirect_uri),
        "is_local": is_loopback(grant.redirect_uri),
        "workspace": tx.workspace.name,
        "agents": agents,
        "last_agent": last.id if last else None,
        "act_as": "existing" if last else "new",
        "new_name": next(name for name in names if not members.named(tx, "agent", name)),
    }


async def _refuse(request: Request, error: OAuth2Error) -> Response:
    """Anybody may register an address, so without a person's click only their own machine is redirected to."""
    if error.redirect_uri and is_loopback(error.redirect_uri):
        return await board_of(request).read(
            None, lambda tx: Server(tx, origin_of(request)).handle_error_response(None, error)
        )
    return await render(
        request,
        "error.html",
        400,
        heading="This client cannot be connected",
        message=f"{error.get_error_description().rstrip('.')} ({error.error}).",
        hint="Sign out in the client, or remove this server from it and add it again.",
    )
