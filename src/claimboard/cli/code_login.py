"""Gets a token by showing a code, which a person confirms in the web app."""

import re
import socket
import time

from claimboard.cli import presence
from claimboard.cli.browser import open_page
from claimboard.cli.client import Client
from claimboard.cli.output import note
from claimboard.cli.refusals import refusal

POLL_SECONDS = 1
ENDINGS = {"denied": "The login was denied.", "expired": "Nobody confirmed the code in time."}


def confirmed_token(url: str) -> tuple[str, str]:
    """The token and its id."""
    # An agent must not put the question to its person, who would hand it their own rights.
    if presence.is_inside_a_turn() or not presence.is_at_a_terminal():
        hint = "An agent uses a token of its own, in CLAIMBOARD_TOKEN."
        raise refusal("forbidden", "Logging in by a code needs a person at a terminal.", hint)
    machine = re.sub(r"[^A-Za-z0-9._-]", "-", socket.gethostname())[:64] or "unnamed"
    with Client(url, "") as client:
        started = client.call("start_login", machine=machine)
        page = f"{url}/connect/terminal?code={started['code']}"
        note(f"Confirm the code {started['code']} on this page, from any device:\n\n  {page}\n")
        open_page(page)
        while (login := client.call("get_login", token=started["token"]))["state"] == "waiting":
            time.sleep(POLL_SECONDS)
    if login["state"] != "confirmed":
        raise refusal("unauthorized", ENDINGS[login["state"]], "Run `claimboard login` again.")
    return started["token"], login["tokenId"]
