"""Finding what a command's arguments name."""

from collections.abc import Callable, Iterator
from typing import Any

from claimboard.cli import session
from claimboard.cli.prose import Json

EVERY_AGENT = 100_000


def task(id: str) -> Any:
    return session.call("get_task", id=id, limit=1)["task"]


def project(name: str) -> Json | None:
    """Only one that has a repository."""
    return next(iter(session.call("list_projects", name=name)["projects"]), None)


def newest_first(call: Callable[..., Any], task_id: str, part: str) -> Iterator[Json]:
    """One list of a task's record, such as its receipts. Older pages are fetched only if they are read."""
    onward: Json = {}
    while entries := (record := call("get_task", id=task_id, **onward))[part]:
        yield from reversed(entries)
        if not record["nextCursor"]:
            return
        onward = {"cursor": record["nextCursor"], "limit": session.LARGEST_PAGE}


def agents() -> list[Json]:
    return list(session.pages("agent_list", ("agents",), EVERY_AGENT)["agents"])


def agent_named(name: str) -> Json | None:
    return next((agent for agent in agents() if agent["name"].casefold() == name.casefold()), None)


def agent_id(given: str) -> str:
    """The server takes only ids, and its refusal of anything else names the likely ones."""
    named = None if given.startswith("agt_") else agent_named(given)
    return str(named["id"]) if named else given
