"""The demo's repository. Its runners are real ones, and this only tells what the board hears of them."""

import os
import shlex
import site
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import tomlkit

from claimboard.board.core.members import Kind
from claimboard.cli.client import Client
from claimboard.cli.demo import coder
from claimboard.cli.demo.script import tell
from claimboard.cli.output import say
from claimboard.cli.prose import Json
from claimboard.cli.repository.config import FILE
from claimboard.cli.repository.git import Git
from claimboard.runtime.children import Child

PROJECT = "Shop"
# The first two change the same line.
CODERS = {
    "Ada": ("discount", "Take a discount off the total"),
    "Grace": ("tax", "Add sales tax to the total"),
    "Linus": ("refunds", "Refund orders for 30 days"),
}
RETURNS = {
    "verify": "fails its tests, whatever the receipt says, and goes back with their output.",
    "conflict": "conflicts with what has landed, and goes back with main merged in.",
}
STOP_SECONDS = 5


class Shop:
    def __init__(self, folder: Path, *, unattended: bool, beat: float) -> None:
        self.root, self._home = folder / "shop", folder / "runners"
        self._unattended, self._beat = unattended, beat
        self._runners = ExitStack()
        self._owners: dict[str, tuple[str, str]] = {}  # By a task's id: its key, and its agent's name.

    def open(self, cast: Callable[[Kind, str], Client]) -> None:
        """Makes the repository, and starts its runners."""
        self._make_repository()
        for name, (subject, _) in CODERS.items():
            start = partial(self._start_runner, cast("agent", name), subject)
            self._runners.enter_context(Child(f"{name}'s runner", start, STOP_SECONDS))

    def close(self) -> None:
        self._runners.close()

    def play(self, person: Client) -> None:
        """Returns once every task is closed."""
        person.call("update_project", name=PROJECT, runners=list(CODERS))
        # They must all start from the same commit, or nothing would conflict.
        while sum(agent["listening"] for agent in person.call("agent_list")["agents"]) < len(CODERS):
            time.sleep(0.1)
        cursor = str(person.call("list_events", limit=1)["latestEventId"])
        tasks = [
            {"title": title, "project": PROJECT, "labels": [subject], "reservedFor": name}
            for name, (subject, title) in CODERS.items()
        ]
        created = person.call("create_tasks", tasks=tasks)["tasks"]
        self._owners = {task["id"]: (task["key"], name) for task, name in zip(created, CODERS, strict=True)}
        statuses = dict.fromkeys(self._owners, "todo")
        for event in self._events(person, cursor):
            self._tell(person, event)
            if event["type"] == "task.moved":
                statuses[event["taskId"]] = event["data"]["status"]
            if {*statuses.values()} <= {"done", "dropped"}:
                break
        tell("Git", "has one commit for each task on main:")
        for line in Git(self.root)("log", "--format=%h %s", "main").splitlines():
            tell("", line)

    def _events(self, person: Client, cursor: str) -> Iterator[Json]:
        while True:
            for event in person.call("list_events", cursor=cursor, limit=200)["events"]:
                cursor = str(event["eventId"])
                if event["taskId"] in self._owners:
                    yield event
            time.sleep(min(self._beat, 0.5))

    def _tell(self, person: Client, event: Json) -> None:
        (key, name), facts = self._owners[event["taskId"]], event["data"]
        match event["type"], facts.get("status"):
            case "task.moved", "doing":
                tell(name, f"claims {key}, and gets a working tree: {CODERS[name][1]}")
            case "task.moved", "review":
                say(f"{'You':<11}Review {name}'s diff in the Inbox.", bold=True)
                if self._unattended:
                    receipt = person.call("get_task", id=key)["receipts"][-1]
                    for line in person.call("get_diff", id=key)["patch"].splitlines():
                        if line.startswith(("+", "-")) and not line.startswith("---"):
                            tell("", line)
                    person.call("review_task", id=key, receiptId=receipt["receiptId"], decision="accept")
            case "change.returned", _:
                tell(
                    "Runner", f"finds that {key} {RETURNS.get(facts['kind'], 'cannot land, and goes back.')}"
                )
            case "change.landed", _:
                tell("Runner", f"lands {key} on main, as {facts['commit'][:7]}.")

    def _make_repository(self) -> None:
        verify = f"{shlex.quote(sys.executable)} -SB -m unittest"
        files = {
            FILE: tomlkit.dumps({"project": PROJECT, "verify": verify, "review": ["refunds.py"]}),
            "prices.py": coder.prices(),
            "test_prices.py": coder.case("total", "[200, 300]", 500),
        }
        self.root.mkdir()
        self._home.mkdir()
        for name, text in files.items():
            (self.root / name).write_text(text)
        git = Git(self.root)
        git("init", "--quiet", "--template=", "--initial-branch=main")
        git("add", "--force", ".")
        git("commit", "--quiet", "--message", "Open the shop")

    def _start_runner(self, agent: Client, subject: str) -> subprocess.Popen[bytes]:
        """With a home of its own, so that it leaves nothing in the visitor's."""
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("CLAIMBOARD_", "XDG_"))
        }
        own = {
            "HOME": str(self._home),
            "PYTHONUSERBASE": site.getuserbase(),
            "CLAIMBOARD_URL": agent.url,
            "CLAIMBOARD_TOKEN": agent.token,
        }
        script = [sys.executable, "-P", coder.__file__, subject, str(self._beat)]
        runner = [sys.executable, "-P", "-m", "claimboard.cli.demo.runner"]
        with (self._home / f"{subject}.log").open("ab") as log:
            return subprocess.Popen(
                [*runner, "agent", "--tasks", "--label", subject, "--json-input", "--", *script],
                cwd=self.root,
                env=inherited | own,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                process_group=0,
            )
