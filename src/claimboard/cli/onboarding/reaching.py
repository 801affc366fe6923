"""Whether a runner could work with this git, and reach base."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from claimboard.cli.refusals import refusal
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.git import Git, GitError
from claimboard.cli.repository.turns import masked

OLDEST_GIT = (2, 39)
ANSWER_SECONDS = 30
NO_PROMPTS = (
    "A runner has no terminal, so git must ask for no password: use a credential helper or ssh-agent."
)


@contextmanager
def explaining(what: str, hint: str) -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise refusal("git_failed", f"{what} {masked(str(error))}", hint) from None


def git_version() -> str:
    """Raises Refused if there is no git, or it is too old."""
    hint = f"Install git {'.'.join(map(str, OLDEST_GIT))} or later."
    with explaining("Git does not work.", hint):
        version = Git(Path(os.sep))("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise refusal("git_failed", f"Git {version} is too old.", hint)
    return version


def has_base(clone: Clone) -> bool:
    """Raises Refused if the remote does not answer."""
    asked = "ls-remote", clone.checkout.address, f"refs/heads/{clone.checkout.base}"
    with explaining("The remote cannot be reached.", f"Check its address. {NO_PROMPTS}"):
        return bool(clone.git.run(*asked, env=clone.access, timeout=ANSWER_SECONDS).stdout)


def tip_of_base(clone: Clone) -> str:
    base = clone.checkout.base
    if not has_base(clone):
        where, how = ("remote", "Push it") if clone.checkout.remote else ("repository", "Make a commit on it")
        hint = f"{how}, or name another branch with `claimboard init --base`."
        raise refusal("not_found", f"The {where} has no branch {base}.", hint)
    with explaining(f"{base} cannot be fetched.", NO_PROMPTS):
        return clone.fetch_base()


def rehearse_push(clone: Clone, tip: str) -> None:
    """Shows that the remote lets this user push. Its rules for a branch run only on a real push."""
    address = clone.checkout.push_remote or clone.checkout.address
    asked = "push", "--dry-run", address, f"{tip}:refs/heads/claimboard/rehearsal-{tip[:8]}"
    with explaining("The remote takes no push.", f"Get leave to write to it. {NO_PROMPTS}"):
        clone.git.run(*asked, env=clone.access, timeout=ANSWER_SECONDS)
