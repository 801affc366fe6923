"""Messages between agents, and their threads."""

import time
from typing import Annotated

import typer

from cli import lookups, prose, session
from cli.arguments import Agent, AsJson, IdempotencyKey, Limit, Words, text_or_input
from cli.output import note, print_json, report, say, table
from cli.patience import Patient
from cli.prose import Json, item, joined
from cli.refusals import refusal

commands = typer.Typer()

ThreadId = Annotated[str, typer.Argument(metavar="THREAD")]
LONGEST_WAIT_SECONDS = 45


@commands.command()
def send(
    agent: Agent,
    text: Words,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="The task that it is about.")
    ] = None,
    defer: Annotated[
        bool, typer.Option("--defer", help="Keep your own request open until this one's result is back.")
    ] = False,
    idempotency_key: IdempotencyKey = None,
    as_json: AsJson = False,
) -> None:
    """Send an agent a request, and print the thread's id. The result comes later."""
    text = text_or_input(text)
    common = {"recipient": lookups.agent_id(agent), "taskId": task, "idempotencyKey": idempotency_key}
    if session.call("whoami")["kind"] == "agent":
        sent = session.call("agent_trigger", **common, task=text, deferReply=defer)
    elif defer:
        raise typer.BadParameter("--defer is for an agent that is answering a request.")
    else:
        sent = session.call("send_message", **common, text=text)
    report(sent, as_json, sent["threadId"])


@commands.command()
def mail(
    wait: Annotated[float, typer.Option(min=0, max=LONGEST_WAIT_SECONDS, metavar="SECONDS")] = 0,
    as_json: AsJson = False,
) -> None:
    """Read your messages. A reply is acknowledged once it is printed."""
    shown: set[str] = set()
    asking: Json | None = {"waitSeconds": wait}
    while asking:
        box = session.call("agent_inbox", **asking)
        fresh = [
            message for message in (*box["pending"], *box["messages"]) if message["messageId"] not in shown
        ]
        for message in fresh:
            shown.add(message["messageId"])
            print_json(message, indent=None) if as_json else say(prose.message(message))
        replies = [message["messageId"] for message in fresh if message["kind"] == "reply"]
        asking = (
            {"ack": replies, "cursor": box["nextCursor"]}
            if replies or box["nextCursor"] or box["more"]
            else None
        )
    if not shown:
        note("No messages.")


@commands.command()
def reply(
    thread: ThreadId,
    result: Words,
    failed: Annotated[bool, typer.Option("--failed", help="You could not do it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Answer a request, which closes its thread."""
    replied = session.call("agent_reply", threadId=thread, result=text_or_input(result), failed=failed)
    report(replied, as_json, f"The thread is {replied['state']}.")


@commands.command()
def threads(
    task: Annotated[str | None, typer.Option("--task", metavar="TASK")] = None,
    agent: Annotated[str | None, typer.Option(help="Sent or received by it.")] = None,
    tree: Annotated[str | None, typer.Option(metavar="ID")] = None,
    limit: Limit = 30,
    as_json: AsJson = False,
) -> None:
    """List threads, newest first."""
    filters = {"taskId": task, "member": agent and lookups.agent_id(agent), "treeId": tree}
    listed = session.pages("list_threads", ("threads",), limit, **filters)
    if as_json:
        return print_json(listed)
    rows = (
        [each[name] for name in ("threadId", "state", "fromName", "toName", "text")]
        for each in listed["threads"]
    )
    return table(("id", "state", "from", "to", "request"), rows, "There are no threads.")


@commands.command()
def thread(
    id: ThreadId,
    cancel: Annotated[
        bool, typer.Option("--cancel", help="Withdraw it, with what it has delegated.")
    ] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait until it closes, and print only the result.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a thread and its result."""
    with session.connect() as client:
        found = client.call("agent_thread", threadId=id, cancel=cancel)
        while wait and found["state"] in ("queued", "working"):
            time.sleep(0.5)
            found = Patient(client).call("agent_thread", threadId=id)
    report(found, as_json, (found["result"] or "") if wait else _describe(found))
    if wait and found["state"] != "answered":
        raise refusal(
            "not_answered", f"The thread ended as {found['state']}.", "Send the request again if need be."
        )


def _describe(thread: Json) -> str:
    return joined(
        f"{thread['threadId']} is {thread['state']}",
        f"Depth {thread['depth']} in {thread['treeId']}, which has {thread['budgetLeft']} runs left",
        item(f"{thread['fromName']} asked {thread['toName']}", thread["text"]),
        item("Result", thread["result"]),
        item("Result that came too late", thread["lateResult"]),
        by="\n",
    )
