"""What CMD gets of a turn: its input and its environment."""

import json
import os

from claimboard.cli import prose
from claimboard.cli.output import one_line
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.session import lease_environment

# An outer turn's or lease's variables would mislead CMD, and the server's hold passwords.
WITHHELD = {
    f"CLAIMBOARD_{name}"
    for name in (
        *("THREAD_ID", "FROM", "OUTCOME", "RUN_ID", "LEASE_TOKEN", "TASK", "SLOT"),
        *("DATABASE_URL", "SMTP_URL", "TEMPORAL_API_KEY"),
    )
}


def as_text(turn: Json) -> str:
    """A request is given verbatim, so that any filter can be an agent."""
    if turn["kind"] == "task":
        return joined(prose.briefing(turn["claim"]), (tree := turn.get("tree")) and _state_of(tree)) + "\n"
    if turn["kind"] == "request":
        return str(turn["messages"][0]["text"])
    own = turn["request"]
    still_open = own and section(
        f"{own['fromName']} still waits for your answer to this request", [own["text"]]
    )
    return joined(still_open, *map(prose.message, turn["messages"])) + "\n"


def _state_of(tree: Json) -> str:
    return joined(
        section("Your working tree", tree["remarks"]),
        section(
            "Settle the conflicts in these files, and leave no markers", map(one_line, tree["conflicts"])
        ),
    )


def as_json(turn: Json) -> str:
    claim = turn["claim"] and {name: value for name, value in turn["claim"].items() if name != "leaseToken"}
    shown = {name: turn[name] for name in ("kind", "threadId", "attempt", "messages", "request")}
    return json.dumps(shown | {"claim": claim} | ({"tree": turn["tree"]} if "tree" in turn else {})) + "\n"


def environment(turn: Json, url: str, own_token: str) -> dict[str, str]:
    """This process's environment, without the runner's own token under any name."""
    given = {
        name: value for name, value in os.environ.items() if name not in WITHHELD and own_token not in value
    }
    given |= {
        "CLAIMBOARD_URL": url,
        "CLAIMBOARD_TOKEN": turn["token"],
        "CLAIMBOARD_MESSAGE_KIND": turn["kind"],
    }
    if turn["claim"]:
        return given | lease_environment(turn["claim"])
    first = turn["messages"][0]
    given |= {"CLAIMBOARD_THREAD_ID": turn["threadId"], "CLAIMBOARD_FROM": (turn["request"] or first)["from"]}
    if turn["kind"] == "reply":
        outcomes = [message["outcome"] for message in turn["messages"]]
        given["CLAIMBOARD_OUTCOME"] = next((each for each in outcomes if each != "answered"), "answered")
    return given
