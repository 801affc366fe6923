"""The server as it is: any operation, and the log of events."""

import re
import time
from datetime import datetime
from functools import cache
from typing import Any

import click

from cli import options, session
from cli.options import json_argument, text_or_input
from cli.output import one_line, print_json, say
from cli.patience import Patient
from cli.prose import Json, joined

commands = click.Group()

POLL_SECONDS = 1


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

        @cache
        def task_of(id: str) -> Any:
            return ask("get_task", id=id, limit=1)["task"]

        cursor = latest if after is None else after
        only = task and task_of(task)["id"]
        while True:
            page = ask("list_events", cursor=str(cursor), limit=200)
            for event in page["events"]:
                cursor = event["eventId"]
                if only and event["taskId"] != only:
                    continue
                key = event["data"].get("key") or (event["taskId"] and task_of(event["taskId"])["key"])
                print_json(event | {"key": key}, indent=None) if as_json else say(_line(event, key))
            if not page["nextCursor"]:
                if not follow:
                    return
                time.sleep(POLL_SECONDS)


def _line(event: Json, key: str | None) -> str:
    at = datetime.fromisoformat(event["at"]).astimezone()
    facts = (
        f"{name}={value}" for name, value in event["data"].items() if name != "key" and name[-2:] != "Id"
    )
    who = event["byName"] and f"by {event['byName']}"
    return one_line(joined(f"{at:%H:%M:%S}", key, event["type"], who, *facts, by=" "))
