"""Handing a person's own commit to the runners."""

import re
from pathlib import Path

from claimboard.cli import presence
from claimboard.cli.client import Client
from claimboard.cli.output import note
from claimboard.cli.prose import Json
from claimboard.cli.refusals import refusal
from claimboard.cli.repository.config import Checkout, find_checkout
from claimboard.cli.repository.git import Git, GitError


def submit(client: Client, task_id: str, revision: str) -> Json:
    task = client.call("get_task", id=task_id, limit=1)["task"]
    arguments = {"id": task["id"], "commit": revision}
    try:
        checkout = checkout_of(task["project"])
        if checkout and (commit := commit_named(Git(checkout.root), revision)):
            arguments["commit"] = commit
            if _would_be_taken(client, task):
                arguments |= _hand_over(checkout, task["key"], commit)
        elif not re.fullmatch("[0-9a-fA-F]{7,64}", revision):
            where = "this checkout" if checkout else f"a checkout of the project of {task['key']}"
            message = f"{revision!r} names no commit in {where}." if checkout else f"This is not {where}."
            raise refusal(
                "invalid_argument", message, "Name a revision there, or the hash of a pushed commit."
            )
    except GitError as error:
        raise refusal("git_failed", str(error), "Nothing was sent. Mend that, and try again.") from None
    sent: Json = client.call("land_commit", **arguments)
    return sent


def checkout_of(project: str | None) -> Checkout | None:
    """The checkout around this folder, if it is that project's."""
    checkout = find_checkout(Path.cwd())
    return checkout if checkout and checkout.project.split() == (project or "").split() else None


def commit_named(git: Git, revision: str) -> str | None:
    for suffix in ("", "^{commit}"):  # In two steps, since a search such as `:/tax` would take in the suffix.
        asked = git.run(
            "rev-parse", "--quiet", "--verify", "--end-of-options", revision + suffix, allow=(0, 1, 128)
        )
        if asked.returncode:
            return None
        revision = asked.stdout.decode().strip()
    return revision


def _would_be_taken(client: Client, task: Json) -> bool:
    """Nothing is pushed for a call that will be refused."""
    return (
        task["status"] not in ("done", "dropped")
        and not isinstance(client, presence.Unattended)
        and client.call("whoami")["kind"] == "person"
        and any(each["runners"] for each in client.call("list_projects", name=task["project"])["projects"])
    )


def _hand_over(checkout: Checkout, key: str, commit: str) -> dict[str, str]:
    git = Git(checkout.root)
    if commit == commit_named(git, "HEAD") and git("--no-optional-locks", "status", "--porcelain"):
        note("This checkout has changes that are not committed. They are left out.")
    if checkout.remote is None:
        return {}
    branch = f"claimboard/{key}-mend-{commit[:12]}"
    address = checkout.push_remote or checkout.remote
    git(
        "push",
        "--quiet",
        "--no-follow-tags",
        "--recurse-submodules=no",
        address,
        f"{commit}:refs/heads/{branch}",
    )
    note(f"Pushed {commit[:12]} as {branch}.")
    return {"branch": branch}
