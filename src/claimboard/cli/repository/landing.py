"""A land turn: put a batch of changes on base, verify the result, and move base to it.

The server's workflow decides what is in a batch, and what follows a failure. This only tries one, and says how it went.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from claimboard.cli.prose import Json
from claimboard.cli.repository import own_base
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.diffs import readable, some_paths
from claimboard.cli.repository.git import Git, GitError
from claimboard.cli.repository.merging import is_ancestor
from claimboard.cli.repository.stacking import Stack, stacked
from claimboard.cli.repository.verifier import Verifier
from claimboard.cli.runner.keeper import now

TRAILERS = "--format=%H %(trailers:key=Claimboard-Receipt,valueonly,unfold,separator=%x20)"
RECEIPT = re.compile(r"[\w-]{1,64}", re.ASCII)  # Anybody can write a trailer, and the board refuses a bad id.
MOST_FOUND = 900  # With a batch, fewer than the board takes in one report.
Clearance = Callable[[str], Json]  # Takes base's tip, and gives the answer of `clear_landing`.


def land(verifier: Verifier, batch: Json, clear: Clearance) -> Json:
    """Gives the arguments of `report_landing`, but for the turn's id."""
    clone, known = verifier.clone, batch["knownTip"]
    tip = clone.fetch_base()
    if known and known != tip and not (clone.has(known) and is_ancestor(clone.git, known, tip)):
        return {"outcome": "rewritten", "tip": tip, "log": f"{clone.checkout.base} no longer holds {known}."}
    lost = _lost(clone, batch["changes"])
    landed = _already_landed(clone, tip, known, batch["changes"], lost)
    waiting = [change for change in batch["changes"] if change["receiptId"] not in {*landed, *lost}]
    stack, outcome, log = Stack(tip), "landed", ""
    if waiting:
        config = clone.config_at(tip)
        stack = stacked(clone, verifier.memory, config, tip, waiting)
        if stack.commits:
            outcome, log = _objection(verifier, config, tip, stack) or _move_base(
                clone, tip, stack.top, clear
            )
    if outcome == "landed":
        tip, landed = stack.top, landed | stack.commits
        stack.conflicts |= stack.clashes
    conflicts: dict[str, list[str]] = {id: [] for id in lost if id not in landed}
    return {
        "outcome": outcome,
        "tip": tip,
        "landed": [{"receiptId": id, "commit": commit} for id, commit in landed.items()],
        "conflicts": [
            {"receiptId": id, "paths": some_paths(paths)}
            for id, paths in (conflicts | stack.conflicts).items()
        ],
        "tried": list(stack.commits),
        "log": log,
    }


def _lost(clone: Clone, changes: list[Json]) -> list[str]:
    """Fetches the changes, and gives the receipts of those whose commits are nowhere."""

    def are_here(*some: Json) -> bool:
        return not some or clone.has(*(change[end] for change in some for end in ("base", "head")))

    if are_here(*changes):
        return []
    clone.fetch_branches("claimboard/")
    if are_here(*changes):
        return []
    return [
        change["receiptId"]
        for change in changes
        if not (clone.fetch(change["head"]) and clone.fetch(change["base"]))
    ]


def _already_landed(
    clone: Clone, tip: str, known: str | None, changes: list[Json], lost: list[str]
) -> dict[str, str]:
    """What a runner pushed, and did not live to report. A receipt's trailer on base is the proof."""

    def receipts_since(*old: str) -> dict[str, str]:
        if old == (tip,):
            return {}
        options = ("--no-show-signature", "--grep=^Claimboard-Receipt:", TRAILERS)
        log = clone.git("-c", "trailer.separators=:", "log", *options, tip, "--not", *old)
        lines = (line.partition(" ") for line in log.split("\n"))
        return {id: commit for commit, _, ids in lines for id in ids.split() if RECEIPT.fullmatch(id)}

    found = dict(islice(receipts_since(known).items(), MOST_FOUND)) if known else {}
    if changes:
        bases = {change["base"] for change in changes}
        common = [] if lost else _common_ancestor(clone.git, bases)
        ours = {change["receiptId"] for change in changes}
        found |= {id: commit for id, commit in receipts_since(*common).items() if id in ours}
    return found


def _common_ancestor(git: Git, commits: set[str]) -> list[str]:
    if len(commits) == 1:
        return list(commits)
    return git.run("merge-base", "--octopus", *commits, allow=(0, 1)).stdout.decode().split()


def _objection(verifier: Verifier, config: Config, tip: str, stack: Stack) -> tuple[str, str] | None:
    """The outcome and the log, unless the result passes `verify`."""
    if config.verify is None or verifier.passed(stack.top, config):
        return None
    memory, commits = verifier.memory, list(stack.commits.values())
    broken, ran = verifier.failed(tip, config, times=2), verifier.failed(stack.top, config)
    # Failing alone gets a task blamed. So that run is a real one, with no other beside it, and base must have
    # passed since the task came under suspicion: something outside the repository may have broken.
    is_alone = len(commits) == 1
    if ran is None or (is_alone and not broken):
        ran = verifier.run_with(
            stack.top, config, [] if is_alone else _next_halves(commits, memory.last_failed)
        )
    if ran.passed:
        return None
    memory.last_failed, since = commits, memory.suspect(stack.commits)
    if is_alone:
        broken = verifier.fails_by_itself(tip, config, since=since)
    return ("base_fails", broken.log) if broken else ("failed", ran.log)


def _next_halves(commits: list[str], failed: list[str]) -> list[str]:
    """If these are the first half of a batch that failed: what the workflow tries if they fail, and if they pass."""
    if commits[-1] not in failed[:-1]:
        return []
    rest = failed[failed.index(commits[-1]) + 1 :]
    return [part[max(len(part) // 2, 1) - 1] for part in (commits, rest)]


def _move_base(clone: Clone, tip: str, result: str, clear: Clearance) -> tuple[str, str]:
    base = clone.checkout.base
    try:
        if folder := own_base.checked_out_in(clone):
            own_base.prepare(clone, folder, tip, result)
        asked = now()
        cleared = clear(tip)
        if not cleared["go"] or (seconds := asked + cleared["safeSeconds"] - now()) <= 0:
            return "again", ""
        if folder:
            return "landed" if own_base.fast_forward(clone, folder, tip, result) else "again", ""
    except own_base.InTheWay as obstacle:
        return "checkout", readable(str(obstacle))
    try:
        # The result descends from the tip, so this forces nothing. It refuses even a base that was moved back.
        pushed = clone.push({base: result}, expected={base: tip}, timeout=seconds)
    except GitError:
        with suppress(GitError):
            if is_ancestor(clone.git, result, clone.fetch_base()):
                return "landed", ""  # Only the answer was lost.
        raise
    if not pushed.refused:
        return "landed", ""
    if clone.fetch_base() != tip:
        return "again", ""
    if not clone.checkout.remote and "currently checked out" in pushed.words:
        return (
            "checkout",
            f"{base} is being rebased or bisected in {clone.checkout.root}. Finish that, or abort it.",
        )
    return "refused", pushed.words


def remove_branches(clone: Clone, changes: list[Json]) -> None:
    """Those of these landed changes that hold nothing more than what landed, and only while that is so."""
    if not (heads := {each["branch"]: change["head"] for change in changes for each in change["branches"]}):
        return
    spent = {
        branch: tip
        for branch, tip in clone.fetch_branches("claimboard/").items()
        if branch in heads
        and branch != clone.checkout.base
        and (
            tip == heads[branch] or (clone.has(heads[branch]) and is_ancestor(clone.git, tip, heads[branch]))
        )
    }
    if spent:
        clone.push(dict.fromkeys(spent, ""), expected=spent)
