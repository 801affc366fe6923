"""Messages between agents, and their threads."""

import time

import click

from claimboard.cli import lookups, options, prose, session
from claimboard.cli.options import text_or_input
from claimboard.cli.output import note, print_json, report, say, table
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json, item, joined
from claimboard.cli.refusals import refusal

commands = click.Group()

LONGEST_WAIT_SECONDS = 45


@commands.command()
@options.agent
@click.argument("text", help=options.DASH_READS_INPUT)
@click.option("--task", metavar="TASK", help="The task that it is about.")
@click.option("--defer", is_flag=True, help="Keep your own request open until this one's result is back.")
@options.idempotency_key
@options.as_json
def send(
    agent: str, text: str, task: str | None, defer: bool, idempotency_key: str | None, as_json: bool
) -> None:
    """Send an agent a request, and print the thread's id. The result comes later."""
    text = text_or_input(text)
    common = {"recipient": lookups.agent_id(agent), "taskId": task, "idempotencyKey": idempotency_key}
    if session.call("whoami")["kind"] == "agent":
        sent = session.call("agent_trigger", **common, task=text, deferReply=defer)
    elif defer:
        raise click.UsageError("--defer is for an agent that is answering a request.")
    else:
        sent = session.call("send_message", **common, text=text)
    report(sent, as_json, sent["threadId"])


@commands.command()
@click.option("--wait", type=click.FloatRange(0, LONGEST_WAIT_SECONDS), default=0, metavar="SECONDS")
@options.as_json
def mail(wait: float, as_json: bool) -> None:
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
@click.argument("thread")
@click.argument("result", help=options.DASH_READS_INPUT)
@click.option("--failed", is_flag=True, help="You could not do it.")
@options.as_json
def reply(thread: str, result: str, failed: bool, as_json: bool) -> None:
    """Answer a request, which closes its thread."""
    replied = session.call("agent_reply", threadId=thread, result=text_or_input(result), failed=failed)
    report(replied, as_json, f"The thread is {replied['state']}.")


@commands.command()
@click.option("--task", metavar="TASK")
@click.option("--agent", help="Sent or received by it.")
@click.option("--tree", metavar="ID")
@options.limit(30)
@options.as_json
def threads(task: str | None, agent: str | None, tree: str | None, limit: int, as_json: bool) -> None:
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
@click.argument("id", metavar="THREAD")
@click.option("--cancel", is_flag=True, help="Withdraw it, with what it has delegated.")
@click.option("--wait", is_flag=True, help="Wait until it closes, and print only the result.")
@options.as_json
def thread(id: str, cancel: bool, wait: bool, as_json: bool) -> None:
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
