"""The server as it is: any operation, and the log of events."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from typing import Any

import click

from claimboard.cli import lookups, options, session
from claimboard.cli.options import json_argument, text_or_input
from claimboard.cli.output import one_line, print_json, say
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json, joined

commands = click.Group()

POLL_SECONDS = 1
KEYS_REMEMBERED = 10_000


@commands.command()
@click.argument("operation", help="Such as get_my_work. /openapi.json lists them.")
@click.argument(
    "fields", nargs=-1, metavar="[FIELD]...", help="name=text, name:=JSON, a JSON object, or - to read one."
)
@click.pass_context
def call(context: click.Context, operation: str, fields: tuple[str, ...]) -> None:
    """Call any operation, and print its JSON."""
    context.meta["json"] = True
    if not re.fullmatch(r"[\w-]+", operation, re.ASCII):
        raise click.UsageError("An operation's name has only letters, digits and _.")
    arguments: Json = {}
    for field in fields:
        arguments |= _arguments(field)
    with session.connect() as client:
        print_json(client.call(operation.replace("-", "_"), **arguments))


def _arguments(field: str) -> Json:
    if pair := re.fullmatch(r"(\w+)(:?)=(.*)", field, re.DOTALL):
        name, is_json, value = pair.groups()
        return {name: json_argument(value, name) if is_json else value}
    whole = json_argument(text_or_input(field), "A field that is not name=text")
    if not isinstance(whole, dict):
        raise click.UsageError("The JSON must be an object.")
    return whole


@commands.command()
@click.option("--task", metavar="TASK", help="Only this task's events.")
@click.option(
    "--after", type=click.IntRange(min=0), metavar="EVENT_ID", show_default="now", help="0 is the beginning."
)
@click.option("--follow/--no-follow", default=True, help="Wait for more.")
@options.as_json
def watch(task: str | None, after: int | None, follow: bool, as_json: bool) -> None:
    """Print events as they happen, one on each line."""
    with session.connect() as client:
        latest = client.call("list_events", limit=1)["latestEventId"]
        ask = Patient(client).call if follow else client.call

        @lru_cache(KEYS_REMEMBERED)
        def key_of(task_id: str | None) -> Any:
            return task_id and ask("get_task", id=task_id, limit=1)["task"]["key"]

        start = latest if after is None else after
        events = _events_of_task(ask, task, start, latest, follow) if task else _events(ask, start, follow)
        for event in events:
            key = event["data"].get("key") or key_of(event["taskId"])
            print_json(event | {"key": key}, indent=None) if as_json else say(_line(event, key))


def _events(ask: Callable[..., Any], after: int, follow: bool) -> Iterator[Json]:
    while True:
        page = ask("list_events", cursor=str(after), limit=session.LARGEST_PAGE)
        for event in page["events"]:
            after = event["eventId"]
            yield event
        if not page["nextCursor"]:
            if not follow:
                return
            time.sleep(POLL_SECONDS)


def _events_of_task(
    ask: Callable[..., Any], task: str, after: int, latest: int, follow: bool
) -> Iterator[Json]:
    """Those up to `latest` come from the task's own history, so that the workspace's is not read through."""
    id = ask("get_task", id=task, limit=1)["task"]["id"]
    past = takewhile(lambda event: event["eventId"] > after, lookups.newest_first(ask, id, "history"))
    yield from reversed([event for event in past if event["eventId"] <= latest])
    yield from (event for event in _events(ask, max(after, latest), follow) if event["taskId"] == id)


def _line(event: Json, key: str | None) -> str:
    at = datetime.fromisoformat(event["at"]).astimezone()
    facts = (
        f"{name}={value}" for name, value in event["data"].items() if name != "key" and name[-2:] != "Id"
    )
    who = event["byName"] and f"by {event['byName']}"
    return one_line(joined(f"{at:%H:%M:%S}", key, event["type"], who, *facts, by=" "))
