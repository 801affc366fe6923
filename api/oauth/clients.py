"""What a client may say of itself, when it registers or in its metadata document, and where it may be sent."""

import re
import unicodedata
from functools import cache
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from claimboard.activities.fetching import Fetcher, FetchError, Unreachable
from claimboard.api.addresses import is_loopback
from claimboard.board.authentication.oauth import clients
from claimboard.board.basics.refusals import Refusal
from claimboard.board.service import Board
from claimboard.board.storage.transaction import Caller

DOCUMENT_BYTES = 16_000
DOCUMENT_KEPT_SECONDS = 300
# Printable ASCII with no fragment, and no backslash, which browsers and Python read differently.
PLAIN_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/[!\"$-\[\]-~]{1,1000}")
# These run or show something in the browser, or reach the network unencrypted. Any other scheme opens an app.
NOT_APPS = frozenset(
    "about blob data file filesystem ftp http intent javascript smb vbscript view-source ws wss".split()  # noqa: SIM905
)


def _is_plain(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return bool(PLAIN_ADDRESS.fullmatch(address)) and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return False


def _is_safe(address: str) -> bool:
    parts = urlsplit(address)
    if parts.scheme == "https":
        return bool(parts.hostname)
    return is_loopback(address) or parts.scheme not in NOT_APPS


def _safe_redirect(address: str) -> str:
    if not (_is_plain(address) and _is_safe(address)):
        raise ValueError(
            "must use https, http on loopback, or an app's own scheme, with no fragment or user name"
        )
    return address


def _readable(name: str | None) -> str:
    """Without the characters that hide or reorder text, by which a name could pass for another."""
    visible = "".join(each for each in " ".join((name or "").split()) if unicodedata.category(each)[0] != "C")
    return visible[:80].strip() or "Unnamed client"


class Description(BaseModel):
    """Other fields are ignored. Every client gets the same grants, whichever it asks for."""

    redirect_uris: list[Annotated[str, AfterValidator(_safe_redirect)]] = Field(min_length=1, max_length=20)
    client_name: Annotated[str | None, AfterValidator(_readable)] = Field(None, validate_default=True)
    token_endpoint_auth_method: str | None = None


class Document(Description):
    client_id: str
    token_endpoint_auth_methods_supported: list[str] = []


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{fault['loc'][0] if fault['loc'] else 'body'}: {fault['msg'].removeprefix('Value error, ')}"


def allows(registered: list[str], address: str) -> bool:
    """Exactly, except that a program on the person's own machine listens on whichever port is free."""

    def without_port(url: str) -> str:
        return re.sub(r"^(http://[^/?]+?):[0-9]+(?=[/?]|$)", r"\1", url) if is_loopback(url) else url

    return _is_plain(address) and without_port(address) in map(without_port, registered)


async def learn(board: Board, person: Caller, client_id: str, redirect_uri: str) -> None:
    """If the id is the address of a metadata document, makes sure that a recent copy is stored."""
    if not client_id.startswith("https://"):
        return
    if not board.settings.oauth_metadata_documents:
        raise _unusable("This server takes only clients that register.")
    segments = set(urlsplit(client_id).path.split("/")) - {""} if _is_plain(client_id) else set()
    if not segments or segments & {".", ".."}:
        raise _unusable("Its address must have a path, and no fragment, user name or dot segment.")

    known, now = await board.read(None, lambda tx: (clients.find(tx, client_id), tx.now))
    fetched_at = known.fetched_at if known else None
    if fetched_at and now < fetched_at + DOCUMENT_KEPT_SECONDS:
        return
    try:
        document = await _fetch(board, client_id)
        name, redirect_uris, fetched = str(document.client_name), document.redirect_uris, True
    except FetchError as error:
        if fetched_at and isinstance(error, Unreachable):
            return  # The last copy stands, with only the redirects that it names.
        # A server with no way to the internet must still serve a program on the person's own machine. That
        # program could as well have registered, so it gains nothing, and the page says that it is unconfirmed.
        if not (isinstance(error, Unreachable) and _is_plain(redirect_uri) and is_loopback(redirect_uri)):
            raise _unusable(str(error)) from None
        name, redirect_uris, fetched = _readable(urlsplit(client_id).hostname), [redirect_uri], False
    described = {"url": client_id, "name": name, "redirectUris": redirect_uris, "fetched": fetched}
    await board.call(person, "describe_client", described)


@cache
def fetcher_for(fetch_allow: str) -> Fetcher:
    return Fetcher(fetch_allow)


async def _fetch(board: Board, url: str) -> Document:
    answer = await fetcher_for(board.settings.fetch_allow).fetch(
        url, headers={"Accept": "application/json"}, seconds=5, max_bytes=DOCUMENT_BYTES, redirects=0
    )
    # A firewall or an outage, and no word on the client.
    if answer.status in (403, 429) or answer.status >= 500:
        raise Unreachable(f"Its address answered {answer.status}.")
    if answer.status != 200:
        raise _unusable(f"Its address answered {answer.status}.")
    if answer.truncated:
        raise _unusable(f"It is over {DOCUMENT_BYTES:,} bytes.")
    try:
        document = Document.model_validate_json(answer.body)
    except ValidationError as error:
        raise _unusable(f"{first_fault(error)}.") from None
    if document.client_id != url:
        raise _unusable("It describes another client.")
    preferred = document.token_endpoint_auth_method or "none"
    if "none" not in (preferred, *document.token_endpoint_auth_methods_supported):
        raise _unusable("It asks for client authentication, which is offered only to clients that register.")
    return document


def _unusable(why: str) -> Refusal:
    return Refusal(
        "invalid_argument",
        f"This client's metadata document cannot be used. {why}",
        "Try again later, or connect it with a token from the Connect page.",
    )
