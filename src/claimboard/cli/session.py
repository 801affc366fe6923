"""Which server a command talks to, and as whom: the environment first, then what `login` stored."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from claimboard.cli import presence
from claimboard.cli.client import Client
from claimboard.cli.files import config_dir, write_private
from claimboard.cli.output import note
from claimboard.cli.prose import Json
from claimboard.cli.refusals import refusal

DEFAULT_URL = "http://127.0.0.1:8700"
LARGEST_PAGE = 200
HOW_TO_LOG_IN = "Run `claimboard login`, or set CLAIMBOARD_TOKEN."
RUN_ID, LEASE_TOKEN = "CLAIMBOARD_RUN_ID", "CLAIMBOARD_LEASE_TOKEN"


@dataclass
class Logins:
    """Tokens are kept by address, so one is only ever sent to the server that it was stored for."""

    current: str | None = None
    tokens: dict[str, str] = field(default_factory=dict)
    made_here: dict[str, str] = field(default_factory=dict)  # The ids of the tokens that came by a code.

    @staticmethod
    def file() -> Path:
        return config_dir() / "logins.json"

    @classmethod
    def load(cls) -> "Logins":
        try:
            return cls(**json.loads(cls.file().read_bytes()))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError):
            hint = "Delete it, and run `claimboard login`."
            raise refusal("not_logged_in", f"{cls.file()} is damaged.", hint) from None

    def save(self) -> None:
        write_private(self.file(), json.dumps(asdict(self), indent=2))


def checked_url(given: str) -> str:
    """A server's address in one spelling. Its MCP address, which people have at hand, will do."""
    try:
        parts = urlsplit(given.strip())
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[\x00-\x20@?#]", given.strip()):
        hint = f"Write it like {DEFAULT_URL}, with no password or query."
        raise refusal("invalid_argument", "The server's address is not an http or https URL.", hint)
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/api/mcp')}"


def checked_token(given: str) -> str:
    if not re.fullmatch("[!-~]+", given.strip()):
        hint = "Copy it again, with nothing before or after it."
        raise refusal("unauthorized", "The token is empty, or has a character that no token has.", hint)
    return given.strip()


def server_url() -> str:
    return checked_url(os.environ.get("CLAIMBOARD_URL") or Logins.load().current or DEFAULT_URL)


def connect() -> Client:
    """`with connect() as client:`"""
    url = server_url()
    # A variable that is set but empty is a secret that went missing, not a wish to act as the stored login.
    if "CLAIMBOARD_TOKEN" in os.environ:
        if not (token := os.environ["CLAIMBOARD_TOKEN"]):
            raise refusal("not_logged_in", "CLAIMBOARD_TOKEN is empty.", HOW_TO_LOG_IN)
        return Client(url, checked_token(token))
    if presence.is_inside_a_turn():
        hint = "Keep the CLAIMBOARD_TOKEN that the runner gave this command."
        raise refusal("not_logged_in", "A stored login is never used inside a runner's turn.", hint)
    if not (stored := Logins.load().tokens.get(url)):
        raise refusal("not_logged_in", f"You are not logged in to {url}.", HOW_TO_LOG_IN)
    return (Client if presence.is_at_a_terminal() else presence.Unattended)(url, checked_token(stored))


def lease_environment(claim: Json) -> dict[str, str]:
    return {RUN_ID: claim["runId"], LEASE_TOKEN: claim["leaseToken"], "CLAIMBOARD_TASK": claim["task"]["key"]}


def given(**arguments: Any) -> dict[str, Any]:
    """Without the options that were left out: Click passes None, or () for one that can be repeated."""
    return {name: value for name, value in arguments.items() if value not in (None, ())}


def call(operation: str, /, **arguments: Any) -> Any:
    """One call, with the arguments that were given."""
    with connect() as client:
        return client.call(operation, **given(**arguments))


def pages(operation: str, lists: tuple[str, ...], limit: int, /, **arguments: Any) -> dict[str, Any]:
    """An answer whose `lists` hold up to `limit` rows, from as many pages as that takes."""
    rows: dict[str, list[Any]] = {name: [] for name in lists}
    cursor = None
    with connect() as client:
        while (wanted := limit - sum(map(len, rows.values()))) > 0:
            page = client.call(
                operation, **given(**arguments, cursor=cursor), limit=min(wanted, LARGEST_PAGE)
            )
            for name in lists:
                rows[name] += page[name]
            if not (cursor := page["nextCursor"]):
                break
    if cursor:
        note(f"There are more than these {limit}. Raise --limit to see them.")
    return {**page, **rows}
