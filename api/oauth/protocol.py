"""Authlib's authorization server, bound to one transaction. The state is kept in board/authentication/."""

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from authlib.oauth2 import OAuth2Error, rfc6749
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter
from starlette.datastructures import Headers, ImmutableMultiDict
from starlette.responses import JSONResponse, Response

from claimboard.api.addresses import MCP_PATH, SCOPE
from claimboard.api.oauth.clients import allows
from claimboard.board.authentication.oauth import clients, connections
from claimboard.board.authentication.oauth.connections import Approved, TokenKind
from claimboard.board.storage.ids import digest
from claimboard.board.storage.tables.oauth import OAuthClient, OAuthConnection, OAuthToken
from claimboard.board.storage.transaction import Tx

AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]


class Parameters(rfc6749.OAuth2Payload):
    def __init__(self, given: ImmutableMultiDict[str, str]) -> None:
        # There is one scope, so what a client asks for is ignored, and the answer says what it got.
        self._lists = {name: given.getlist(name) for name in given if name != "scope"}

    @property
    def data(self) -> Mapping[str, str]:
        return {name: values[0] for name, values in self._lists.items()}

    @property
    def datalist(self) -> Mapping[str, list[str]]:
        return self._lists


class Asked(rfc6749.OAuth2Request[Any, Any]):
    def __init__(
        self, method: str, issuer: str, given: ImmutableMultiDict[str, str], headers: Headers
    ) -> None:
        super().__init__(method, issuer, headers=headers)
        self.payload = Parameters(given)

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


@dataclass
class Client(rfc6749.ClientMixin):
    row: OAuthClient

    def get_client_id(self) -> str:
        return self.row.id

    def get_default_redirect_uri(self) -> str | None:
        only, *others = json.loads(self.row.redirect_uris)
        return None if others else str(only)

    def get_allowed_scope(self, scope: str | None) -> str:
        return SCOPE

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return allows(json.loads(self.row.redirect_uris), redirect_uri)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(self.row.secret_hash or "", digest(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.row.secret_hash is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


@dataclass
class Held(rfc6749.AuthorizationCodeMixin, rfc6749.TokenMixin):
    """A code or a token that a client has presented."""

    token: OAuthToken
    connection: OAuthConnection
    code_challenge_method = "S256"

    @property
    def code_challenge(self) -> str:
        return self.connection.code_challenge

    def get_redirect_uri(self) -> str | None:
        return self.connection.redirect_uri

    def get_scope(self) -> str:
        return SCOPE

    def check_client(self, client: Client) -> bool:
        return self.connection.client_id == client.row.id


class Server(rfc6749.AuthorizationServer[Client, Any, Response]):
    def __init__(self, tx: Tx, issuer: str) -> None:
        super().__init__()
        self.tx, self.issuer = tx, issuer
        self.register_grant(CodeGrant, [AlwaysS256()])
        self.register_grant(RefreshGrant)
        self.register_endpoint(Revocation(self))
        self.register_extension(NamesIssuer(issuer))
        self.register_token_generator("default", self._new_tokens)

    def query_client(self, client_id: str) -> Client | None:
        row = clients.find(self.tx, client_id)
        return Client(row) if row else None

    def save_token(self, token: dict[str, Any], request: rfc6749.OAuth2Request[Client, Any]) -> None:
        connections.keep_pair(self.tx, request.user, token["access_token"], token["refresh_token"])

    def create_oauth2_request(self, request: Asked) -> Asked:
        return request

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> Response:
        kind = JSONResponse if isinstance(body, dict) else Response
        return kind(body, status or 200, dict(headers) | {"Cache-Control": "no-store"})

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Nothing listens."""

    def held(self, secret: str, kind: TokenKind) -> Held | None:
        found = connections.find(self.tx, secret, kind)
        return Held(*found) if found else None

    def spendable(self, secret: str, kind: TokenKind, client: Client) -> Held | None:
        """A replay means that two parties hold the secret, and which is the thief is unknown: both are cut off."""
        held = self.held(secret, kind)
        if held is None or not held.check_client(client):
            return None
        if connections.is_replay(self.tx, held.token):
            connections.end(self.tx, held.connection, "replayed")
            return None
        return held

    def check_resource(self, request: rfc6749.OAuth2Request[Client, Any]) -> None:
        """Some clients leave it out, or name the server as a whole. There is only one resource to mean."""
        for resource in request.payload.datalist.get("resource", ()):
            if resource.lower().rstrip("/") not in ("", self.issuer, self.issuer + MCP_PATH):
                raise OAuth2Error("The resource is not this server's MCP endpoint.", error="invalid_target")

    def _new_tokens(self, request: object, **_: object) -> dict[str, Any]:
        access, refresh = connections.new_pair()
        return {
            "token_type": "Bearer",
            "access_token": access,
            "expires_in": max(int(self.tx.settings.access_token_seconds), 1),
            "refresh_token": refresh,
            "scope": SCOPE,
        }


class CodeGrant(rfc6749.AuthorizationCodeGrant[Client, Any, Held]):
    """To Authlib, the "user" is what approve_client gave when a person approves, and the connection from then on."""

    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        self.server.check_resource(self.request)

    def generate_authorization_code(self) -> str:
        approved: Approved = self.request.user
        return approved.code

    def save_authorization_code(self, code: str, request: rfc6749.OAuth2Request[Client, Approved]) -> None:
        """approve_client has stored it."""

    def query_authorization_code(self, code: str, client: Client) -> Held | None:
        self.server.check_resource(self.request)
        return self.server.spendable(code, "code", client)

    def authenticate_user(self, authorization_code: Held) -> OAuthConnection:
        return authorization_code.connection

    def delete_authorization_code(self, authorization_code: Held) -> None:
        connections.spend(self.server.tx, authorization_code.token)


class RefreshGrant(rfc6749.RefreshTokenGrant[Client, Any, Held]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def authenticate_refresh_token(self, refresh_token: str) -> Held | None:
        self.server.check_resource(self.request)
        return self.server.spendable(refresh_token, "refresh", self.request.client)

    def authenticate_user(self, refresh_token: Held) -> OAuthConnection:
        return refresh_token.connection

    def revoke_old_credential(self, refresh_token: Held) -> None:
        connections.spend(self.server.tx, refresh_token.token)


class Revocation(RevocationEndpoint[Client, Any, Held]):
    """Either token ends the whole connection, so that a client's logout leaves nothing behind."""

    def __init__(self, ours: Server) -> None:
        super().__init__()
        self._ours = ours

    def query_token(self, token_string: str, token_type_hint: str) -> Held | None:
        return self._ours.held(token_string, "refresh" if token_type_hint == "refresh_token" else "access")

    def revoke_token(self, token: Held, request: rfc6749.OAuth2Request[Client, Any]) -> None:
        connections.end(self._ours.tx, token.connection, "signed_out")


class AlwaysS256(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: rfc6749.OAuth2Request[Any, Any]) -> bool:
        return True


@dataclass
class NamesIssuer(IssuerParameter):
    issuer: str

    def get_issuer(self) -> str:
        return self.issuer
