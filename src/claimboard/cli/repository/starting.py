"""The commit from which a turn starts."""

import os
from dataclasses import dataclass, field

from claimboard.cli.prose import Json
from claimboard.cli.repository.clone import Clone

ASIDE = "-aside-"
MOST_CONFLICTS = 200


@dataclass
class Start:
    commit: str
    is_resumed: bool = False
    conflicts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    asides: dict[str, str] = field(default_factory=dict)  # Earlier runs' other branches.


def for_mail(clone: Clone, branch: str, tip: str) -> Start:
    """An earlier turn on the thread may have left edits."""
    head = clone.fetch_branches(branch).get(branch)
    return Start(head or tip, is_resumed=bool(head))


def for_task(clone: Clone, claim: Json, work: Json | None, tip: str) -> Start:
    start = Start(tip)
    if claim["attempt"] > 1 or work:
        earlier = clone.fetch_branches(f"claimboard/{claim['task']['key']}-")
        start.asides = {name: commit for name, commit in earlier.items() if ASIDE in name}
    if work and (head := clone.fetch(work["head"], work["branch"])):
        start.commit, start.is_resumed = head, True
        start.remarks.append(f"It holds the work so far, from {work['branch']}.")
        _catch_up(clone, start, claim, tip)
    elif work:
        start.remarks.append(f"The work so far is no longer on {work['branch']}, so the tree starts afresh.")
    if start.asides:
        start.remarks.append(f"Earlier runs set other work aside, on: {', '.join(start.asides)}.")
    return start


def _catch_up(clone: Clone, start: Start, claim: Json, tip: str) -> None:
    """Merges base in. One that conflicts is merged only if the task needs it, and the markers are committed."""
    git, base, head = clone.git, clone.checkout.base, start.commit
    shared = git.run("merge-base", head, tip, allow=(0, 1)).stdout.decode().strip()
    if shared == head:
        start.commit = tip
        return
    if shared != tip:
        options = "--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z"
        merged = git.run("merge-tree", *options, head, tip, allow=(0, 1))
        if not merged.returncode or _needs_base(clone, claim, head):
            files, *start.conflicts = os.fsdecode(merged.stdout).split("\0")[:-1]
            start.commit = git("commit-tree", "-p", head, "-p", tip, "-m", f"Merge {base}", files)
            start.remarks.append(f"The latest {base} is merged in.")
            shared = tip
    if shared:  # An earlier run may have been given conflicts, and not have settled them.
        marked = git.fields("diff-tree", "-r", "-z", "--name-only", "-G^<{7} ", shared, start.commit)
        start.conflicts = sorted({*start.conflicts, *marked})[:MOST_CONFLICTS]


def _needs_base(clone: Clone, claim: Json, head: str) -> bool:
    if claim["feedback"] and claim["feedback"]["kind"] in ("conflict", "landing"):
        return True
    landed = [each["landedAs"] for each in claim["dependencies"] if each["landedAs"]]
    return bool(landed and clone.git("rev-list", "--ignore-missing", "--max-count=1", *landed, "--not", head))
