"""The runner's token that `init` keeps for a checkout. It is beside the logins, where the sandbox hides it."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from claimboard.cli import presence, session
from claimboard.cli.client import Client
from claimboard.cli.files import config_dir, write_private
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused, refusal
from claimboard.cli.repository.config import Checkout

RUN_INIT = "Run `claimboard init` here, which keeps a runner's token for this checkout."


@dataclass(frozen=True)
class RunnerLogin:
    url: str
    project: str
    agent_id: str
    token: str

    def save(self, checkout: Checkout) -> None:
        write_private(_file(checkout), json.dumps(asdict(self), indent=2))


def load(checkout: Checkout) -> RunnerLogin | None:
    """Not one that was kept for another repository at this path, or for another server than CLAIMBOARD_URL."""
    try:
        kept = RunnerLogin(**json.loads(_file(checkout).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    is_elsewhere = os.environ.get("CLAIMBOARD_URL") and session.server_url() != kept.url
    return None if is_elsewhere or kept.project != checkout.project else kept


@contextmanager
def connect(checkout: Checkout | None, *, patiently: bool = False) -> Iterator[tuple[Client, Json]]:
    """A runner's client, and its agent: the one in CLAIMBOARD_TOKEN, or else the checkout's, or else the login."""
    kept = None if not checkout or presence.is_inside_a_turn() else load(checkout)
    is_given = "CLAIMBOARD_TOKEN" in os.environ
    with ExitStack() as opened:
        for login in [None] if not kept else [None, kept] if is_given else [kept]:
            try:
                client = opened.enter_context(Client(login.url, login.token) if login else session.connect())
                identity = (Patient(client) if patiently else client).call("whoami")
            except Refused as refused:
                if checkout and refused.code in ("not_logged_in", "unauthorized") and (login or not is_given):
                    raise refusal(refused.code, refused.body["message"], RUN_INIT) from None
                raise
            if identity["kind"] == "agent":
                yield client, identity
                return
    hint = "`claimboard agents add NAME` prints an agent's token. Put that in CLAIMBOARD_TOKEN."
    raise refusal(
        "forbidden", "This is a person's token, and commands run as agents.", RUN_INIT if checkout else hint
    )


def _file(checkout: Checkout) -> Path:
    return config_dir() / "checkouts" / f"{checkout.mark}.json"
