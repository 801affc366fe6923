"""The endpoints that OAuth clients call by themselves: discovery, registration, tokens and revocation."""

from collections.abc import Callable

from authlib.common.security import is_secure_transport
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.datastructures import QueryParams

from claimboard.api.addresses import MCP_PATH, RESOURCE_METADATA, SCOPE, origin_of, peer_of
from claimboard.api.calls import board_of
from claimboard.api.oauth.clients import Description, first_fault
from claimboard.api.oauth.protocol import AUTH_METHODS, GRANT_TYPES, Asked, Server
from claimboard.board.authentication.oauth import clients, connections
from claimboard.board.basics.refusals import Refusal
from claimboard.board.storage.ids import new_secret

NEEDS_HTTPS = (
    "Signing in needs HTTPS, unless the server is on the same machine. "
    "Set CLAIMBOARD_PUBLIC_URL to an https address, or connect with a token from the Connect page."
)
FORM_BYTES = 8_000
NO_STORE = {"Cache-Control": "no-store"}

router = APIRouter(include_in_schema=False)


def _offered_issuer(request: Request) -> str:
    """Where nobody can sign in, that is not offered: Cursor would try it in place of the token that it was given."""
    if not is_secure_transport(issuer := origin_of(request)):
        raise Refusal("not_found", "Clients cannot sign in at this address.", NEEDS_HTTPS)
    return issuer


@router.get(RESOURCE_METADATA)
@router.get(RESOURCE_METADATA + MCP_PATH)
async def describe_resource(request: Request) -> Response:
    issuer = _offered_issuer(request)
    return JSONResponse(
        {
            "resource": issuer + MCP_PATH,
            "resource_name": "Claimboard",
            "authorization_servers": [issuer],
            "scopes_supported": [SCOPE],
            "bearer_methods_supported": ["header"],
        }
    )


@router.get("/.well-known/oauth-authorization-server")
async def describe_server(request: Request) -> Response:
    issuer = _offered_issuer(request)
    return JSONResponse(
        {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/oauth/authorize",
            "token_endpoint": f"{issuer}/oauth/token",
            "registration_endpoint": f"{issuer}/oauth/register",
            "revocation_endpoint": f"{issuer}/oauth/revoke",
            "scopes_supported": [SCOPE],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "client_id_metadata_document_supported": board_of(request).settings.oauth_metadata_documents,
            "authorization_response_iss_parameter_supported": True,
        }
    )


@router.post("/oauth/register")
async def register(request: Request) -> Response:
    """Not Authlib's endpoint, which refuses a client that merely lists a grant or scope that is not offered."""
    if not is_secure_transport(origin_of(request)):
        return _error("invalid_request", NEEDS_HTTPS)
    try:
        asked = Description.model_validate_json(await request.body())
    except ValidationError as error:
        fault = first_fault(error)
        return _error(
            "invalid_redirect_uri" if fault.startswith("redirect") else "invalid_client_metadata", fault
        )
    method = asked.token_endpoint_auth_method or "client_secret_basic"
    if method not in AUTH_METHODS:
        return _error("invalid_client_metadata", f"token_endpoint_auth_method: must be one of {AUTH_METHODS}")
    secret = None if method == "none" else new_secret("cbs")
    client = await board_of(request).write(
        None,
        lambda tx: clients.register(
            tx, str(asked.client_name), asked.redirect_uris, secret, peer_of(request)
        ),
    )
    registered = {
        "client_id": client.id,
        "client_id_issued_at": int(client.created_at),
        "client_name": client.name,
        "redirect_uris": asked.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": SCOPE,
    }
    confidential = {"client_secret": secret, "client_secret_expires_at": 0} if secret else {}
    return JSONResponse(registered | confidential, 201, NO_STORE)


@router.post("/oauth/token")
async def token(request: Request) -> Response:
    form = await _form(request)
    secret = form.get("code" if form.get("grant_type") == "authorization_code" else "refresh_token", "")
    return await _answer(request, form, secret, Server.create_token_response)


@router.post("/oauth/revoke")
async def revoke(request: Request) -> Response:
    form = await _form(request)
    return await _answer(
        request,
        form,
        form.get("token", ""),
        lambda server, asked: server.create_endpoint_response("revocation", asked),
    )


async def _form(request: Request) -> QueryParams:
    body = await request.body()
    if len(body) > FORM_BYTES:
        raise Refusal(
            "too_large", f"The form is over {FORM_BYTES:,} bytes.", "Send only what OAuth asks for."
        )
    return QueryParams(body)


async def _answer(
    request: Request, form: QueryParams, secret: str, respond: Callable[[Server, Asked], Response]
) -> Response:
    """Runs in the workspace that issued the secret. An unknown secret changes nothing, so it takes no lock."""
    board, issuer = board_of(request), origin_of(request)
    if not is_secure_transport(issuer):
        return _error("invalid_request", NEEDS_HTTPS)
    if any(len(form.getlist(name)) > 1 for name in form if name != "resource"):
        return _error("invalid_request", "A parameter is given more than once.")
    if form.get("grant_type", GRANT_TYPES[0]) not in GRANT_TYPES:
        return _error("unsupported_grant_type", f"grant_type must be one of {GRANT_TYPES}")
    workspace_id = await board.read(None, lambda tx: connections.workspace_of(tx, secret))
    run = board.write if workspace_id else board.read
    asked = Asked("POST", issuer, form, request.headers)
    return await run(workspace_id, lambda tx: respond(Server(tx, issuer), asked))


def _error(code: str, description: str) -> Response:
    return JSONResponse({"error": code, "error_description": description}, 400, NO_STORE)
