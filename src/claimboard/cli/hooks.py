"""Claude Code's hooks: renew a conversation's leases, give their tokens back, and wake it when something arrives.

Claude Code runs this after every tool call, so it imports little, and calls the server only when that is due.
Users' settings name this module, so it cannot move.
"""

import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from claimboard.cli import editors, prose
from claimboard.cli.client import Client
from claimboard.cli.files import state_dir
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.refusals import Refused

TOOL_PREFIX = f"mcp__{editors.SERVER_NAME}__"
WAKE = 2  # The exit code on which Claude Code gives a hook's standard error to the model.
ANSWER_SECONDS = 5
POLL_SECONDS = 3
RETRY_SECONDS = 30
FORGET_SECONDS = 30 * 86_400


class Memory:
    """What the hooks know of one conversation. It is no dataclass, since that import would slow every hook."""

    def __init__(self, stored: Json) -> None:
        self.leases: dict[str, Json] = stored.get("leases", {})
        self.task_ids: list[str] = stored.get("task_ids", [])
        # Renewing collects answers and comments, so they wait here for the agent or subagent that made the claim.
        self.news: dict[str, list[str]] = stored.get("news", {})
        self.announced: list[str] = stored.get("announced", [])
        self.announced_mail: int = stored.get("announced_mail", 0)
        self.waiter: int | None = stored.get("waiter")


@contextmanager
def recalled(file: Path) -> Iterator[Memory]:
    with file.open("a+") as stored:
        fcntl.flock(stored, fcntl.LOCK_EX)  # Tools run side by side, and so do their hooks.
        stored.seek(0)
        memory = Memory(json.loads(stored.read() or "{}"))
        yield memory
        stored.truncate(0)
        json.dump(vars(memory), stored)


def _client() -> Client:
    return Client(*editors.stored_server("claude"), timeout=ANSWER_SECONDS)


def while_busy(event: Json, file: Path) -> None:
    caller = event.get("agent_id", "")
    with recalled(file) as memory:
        if not caller:
            memory.waiter = None
        if "tool_response" in event and event["tool_name"].startswith(TOOL_PREFIX):
            _learn(memory, event["tool_name"].removeprefix(TOOL_PREFIX), event, caller)
        for run_id, lease in list(memory.leases.items()):
            if lease["due"] <= time.time() and (news := _renew(memory, run_id, lease)):
                memory.news.setdefault(lease["caller"], []).append(news)
        told = memory.news.pop(caller, [])
        if _may_have_lost_its_tokens(event):
            own = ((run_id, lease) for run_id, lease in memory.leases.items() if lease["caller"] == caller)
            told += [_reminder(lease["key"], run_id, lease["token"]) for run_id, lease in own]
    if told:
        _tell(event, joined(*told))


def _may_have_lost_its_tokens(event: Json) -> bool:
    """A session starts again after a compaction. And `resume` cannot help, as these hooks keep the run from silence."""
    failed = event["hook_event_name"] == "PostToolUseFailure" and event["tool_name"].startswith(TOOL_PREFIX)
    return bool(failed or event["hook_event_name"] == "SessionStart")


def _reminder(key: str, run_id: str, token: str) -> str:
    return f"Claimboard: you hold {key}, with runId {run_id} and leaseToken {token}."


def _tell(event: Json, text: str) -> None:
    context = {"hookEventName": event["hook_event_name"], "additionalContext": text}
    print(json.dumps({"hookSpecificOutput": context}))


def _learn(memory: Memory, tool: str, event: Json, caller: str) -> None:
    if tool == "start_task":
        claim = _json_of(event["tool_response"])
        every = claim["renewEverySeconds"]
        lease = {"token": claim["leaseToken"], "key": claim["task"]["key"], "every": every, "caller": caller}
        memory.leases[claim["runId"]] = lease | {"due": time.time() + every}
        memory.task_ids.append(claim["task"]["id"])
    elif tool in ("complete_task", "release_task"):
        memory.leases.pop(event["tool_input"]["runId"], None)
    elif tool == "agent_inbox":
        memory.announced_mail = 0


def _json_of(response: Any) -> Any:
    """A tool's result comes as its text, or as its blocks of content."""
    return json.loads(response if isinstance(response, str) else response[0]["text"])


def _renew(memory: Memory, run_id: str, lease: Json) -> str:
    """Gives what the model should hear of."""
    try:
        with _client() as client:
            news = client.call("report_progress", runId=run_id, leaseToken=lease["token"])
    except Refused as refused:
        lease["due"] = time.time() + min(lease["every"], RETRY_SECONDS)
        if refused.code not in ("lease_lost", "not_found"):
            return ""
        del memory.leases[run_id]
        return (
            f"Claimboard: you no longer hold {lease['key']}. {refused.body['message']} {refused.body['hint']}"
        )
    lease["due"] = time.time() + lease["every"]
    entries = [*map(prose.question, news["answers"]), *map(prose.comment, news["comments"])]
    return section(f"Claimboard: news on {lease['key']}", entries)


def _stays_open() -> bool:
    """Whether the conversation outlives its turn. `claude -p` would wait for this hook, and never exit."""
    if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") == "cli":  # Only an interactive one keeps this name.
        return True
    if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "1":
        return False
    import psutil

    # Started from an editor's conversation, `claude -p` inherits the editor's name, and counts as attended.
    claude = psutil.Process(os.getppid())
    options = {argument.partition("=")[0] for argument in claude.cmdline()}
    return not options & {"-p", "--print"} and ("--input-format" in options or claude.terminal() is not None)


def wait_for_news(file: Path) -> str:
    """Reads no mail and collects no answer. Gives nothing once the conversation is busy again, or has closed."""
    parent = os.getppid()
    with recalled(file) as memory:
        memory.waiter = os.getpid()
    with _client() as client:
        while os.getppid() == parent:
            work = None
            with suppress(Refused):
                work = client.call("get_my_work")
            with recalled(file) as memory:
                if memory.waiter != os.getpid():
                    break
                if work and (news := _unannounced(memory, work)):
                    return news
            time.sleep(POLL_SECONDS)
    return ""


def _unannounced(memory: Memory, work: Json) -> str:
    """Each thing wakes the conversation once, so a model that ignores it is not woken for ever."""
    lines = memory.news.pop("", [])
    kinds = (
        ("answers", "questionId", "answered your question"),
        ("approvals", "approvalId", "approved a step"),
    )
    for name, id, what in kinds:
        for each in work[name]:
            if each["taskId"] in memory.task_ids and each[id] not in memory.announced:
                memory.announced.append(each[id])
                lines.append(f"Claimboard: a person {what} on {each['key']}. Call start_task with that id.")
    if work["mail"] > memory.announced_mail:
        lines.append("Claimboard: you have mail. Call agent_inbox.")
    memory.announced_mail = work["mail"]
    return joined(*lines)


def main() -> int:
    event = json.load(sys.stdin.buffer)
    if "CLAIMBOARD_MESSAGE_KIND" in os.environ:  # A runner's turn, in which the runner does the rest.
        if "CLAIMBOARD_LEASE_TOKEN" in os.environ and _may_have_lost_its_tokens(event):
            lease = (os.environ[f"CLAIMBOARD_{name}"] for name in ("TASK", "RUN_ID", "LEASE_TOKEN"))
            _tell(event, _reminder(*lease))
        return 0
    file = state_dir("conversations") / Path(event["session_id"]).name
    if not file.exists():
        if not event.get("tool_name", "").startswith(TOOL_PREFIX):
            return 0  # This conversation has nothing to do with the board.
        for other in file.parent.iterdir():
            with suppress(FileNotFoundError):
                if other.stat().st_mtime < time.time() - FORGET_SECONDS:
                    other.unlink()
    if event["hook_event_name"] != "Stop":
        while_busy(event, file)
    elif _stays_open() and (news := wait_for_news(file)):
        print(news, file=sys.stderr)
        return WAKE
    return 0


if __name__ == "__main__":
    sys.exit(main())
