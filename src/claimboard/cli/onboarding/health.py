"""What `claimboard doctor` checks in a repository, in the order in which a runner needs it."""

from collections.abc import Iterator
from pathlib import Path

from claimboard.cli.findings import failure, finding
from claimboard.cli.onboarding import draft, enrolment, reaching
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.repository import runner_login, sandbox
from claimboard.cli.repository.config import FILE, Checkout, checkout_of, parse, root_of
from claimboard.cli.repository.workshop import clone_of


def examine(folder: Path) -> Iterator[Json]:
    """Nothing, unless this is a repository that has opted in."""
    if not (root := root_of(folder)) or (text := draft.in_checkout(root)) is None:
        return
    part = "git"
    try:
        yield finding(part, "ok", f"It is version {reaching.git_version()}.")
        part = "file"
        with reaching.explaining("Git cannot read this repository.", "Mend what git says."):
            checkout = checkout_of(root, text)
            clone = clone_of(checkout)
        yield finding(part, "ok", f"{FILE} is sound, and names the project {checkout.project}.")
        yield _runner(checkout)
        yield _sandbox()
        part = "remote"
        reaching.has_base(clone)
        yield finding(
            part, "ok", "It answers." if checkout.remote else "There is none, so changes land here."
        )
        part = "base"
        tip = reaching.tip_of_base(clone)
        published = clone.config_at(tip)
        if published != parse(text):
            seen = f"{FILE} on {checkout.base} differs from yours, and runners follow that one."
            yield finding(part, "warning", seen, "Pull it, or publish yours with `claimboard init`.")
        elif not published.verify:
            seen = "It has no verify command, so nothing tests a change before it lands."
            yield finding(part, "warning", seen, "Give it one with `claimboard init --verify COMMAND`.")
        else:
            yield finding(part, "ok", f"{checkout.base} is at {tip[:8]}, and has this {FILE}.")
        part = "push"
        reaching.rehearse_push(clone, tip)
        yield finding(part, "ok", "A dry run is accepted. A branch's protection shows only at a real push.")
    except Refused as refused:
        yield failure(part, refused)


def _runner(checkout: Checkout) -> Json:
    try:
        with runner_login.connect(checkout) as (client, me):
            runners = enrolment.runners_of(client, checkout.project)
    except Refused as refused:
        return failure("runner", refused)
    if me["id"] in runners:
        return finding("runner", "ok", f"Runners here act as {me['name']}, which may verify and land.")
    seen = f"Runners here act as {me['name']}, which may not verify or land"
    mend = "A person names it with `claimboard init --agent NAME`."
    if runners:
        return finding("runner", "warning", f"{seen}. Another agent must do that.", mend)
    return finding("runner", "failed", f"{seen}, and no other agent may.", mend)


def _sandbox() -> Json:
    if warning := sandbox.warning():
        mend = "On Linux, install bubblewrap and allow user namespaces. Elsewhere, give runners a user of their own."
        return finding("sandbox", "warning", warning, mend)
    return finding(
        "sandbox", "ok", "Commands can reach neither tokens nor other trees, nor write to this checkout."
    )
