"""A verify turn: what a change is, and whether it passes."""

import os
import re

from claimboard.cli.prose import Json, joined
from claimboard.cli.refusals import Refused
from claimboard.cli.repository.attributes import ruled_by
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import FILE, Config, parse
from claimboard.cli.repository.diffs import Diff, describe, readable, some_paths
from claimboard.cli.repository.git import Git
from claimboard.cli.repository.merging import child_of, replay
from claimboard.cli.repository.scripts import secrets_in
from claimboard.cli.repository.verifier import Verifier
from claimboard.cli.runner.keeper import now
from claimboard.cli.runner.masking import Mask

MOST_HELD = 100
TASK_BRANCH = re.compile(r"claimboard/(T-\d+)(?:-|$)")


def verify(verifier: Verifier, job: Json) -> Json:
    """Gives the arguments of `report_verification`, but for the turn's id."""
    clone = verifier.clone
    tip = clone.fetch_base()
    config = clone.config_at(tip)
    head = clone.fetch(job["commit"], job["branch"])
    if head is None:
        where = "on the remote or in the runner's checkout" if clone.checkout.remote else "in the repository"
        return {"result": "missing", "tip": tip, "log": f"There is no commit {job['commit']} {where}."}
    with ruled_by(clone, tip) as git:
        if job["reverts"]:
            undone = replay(git, head, child_of(git, head, f"{head}^"), tip)
            if undone.conflicts:
                log = "\n".join(
                    ["Later changes conflict with the revert, in:", *some_paths(undone.conflicts)]
                )
                return {"result": "conflict", "tip": tip, "log": log}
            head = git("commit-tree", "-p", tip, "-m", f"Revert {job['key']} ({head})", undone.tree)
        base = git.run("merge-base", tip, head, allow=(0, 1)).stdout.decode().strip()
        if not base:
            log = f"The commit {head} has no history in common with {clone.checkout.base}."
            return {"result": "missing", "tip": tip, "log": log}
        mask = Mask(secrets_in(clone.checkout.root, config.copy))
        diff = describe(git, base, head, mask)
        earlier = _as_last_seen(clone, git, job["seen"], base) if job.get("seen") else None
        since = describe(git, earlier, head, mask) if earlier else None
    is_kept = clone.fetch_branches("claimboard/").get(job["branch"]) == head or not diff.files
    if copies := _copies_in(clone, config, base, head, will_be_pushed=not is_kept):
        log = "\n".join([f"No commit may hold what `copy` names in {FILE}. Take out:", *some_paths(copies)])
        return {"result": "private", "tip": tip, "log": log}
    change = {
        "base": base,
        "head": head,
        "tip": tip,
        "branch": job["branch"] if is_kept else clone.keep(head, job["branch"]),
        "files": [file.as_json() for file in diff.listed],
        "fileCount": len(diff.files),
        "patch": diff.patch,
        "sincePatch": since and since.patch,
        "reviewAll": config.review is None,
        "reviewPaths": some_paths(config.needs_review(diff.paths)),
        "holds": _held_tasks(clone, job["key"], tip, head)[:MOST_HELD],
    }
    result, log = _judge(verifier, config, diff, base, head)
    return {**change, "result": result, "log": log}


def fault_in_config(git: Git, commit: str) -> str | None:
    """Once on base, a file that runners cannot read would stop every other change."""
    head, _, text = git("cat-file", "--batch", input=f"{commit}:{FILE}\n").partition("\n")
    if head.split()[1] != "blob":
        return f"The change removes {FILE}, which runners need."
    try:
        parse(text)
    except Refused as refused:
        return readable(refused.body["message"])
    return None


def _copies_in(clone: Clone, config: Config, base: str, head: str, *, will_be_pushed: bool) -> list[str]:
    """A turn's work never holds them, but a commit made elsewhere may. A push would publish its history too."""
    if not config.copy:
        return []
    root, named = clone.checkout.root, [os.path.normpath(each) for each in config.copy]
    options = "-z", "--name-only", "--no-renames", "--diff-filter=A"
    added = set(clone.git.fields("diff-tree", "-r", *options, base, head, "--", *named))
    if will_be_pushed:
        log = "log", "--format=", "--no-show-signature", "--full-history"
        added.update(clone.git.fields(*log, *options, f"{base}..{head}", "--", *named))
    if not added:
        return []
    ignored = Git(root).fields(
        "ls-files", "-z", "--cached", "--others", "--ignored", "--exclude-standard", "--", *named
    )
    return sorted(added & {*ignored, *(each for each in named if (root / each).is_file())})


def _judge(verifier: Verifier, config: Config, diff: Diff, base: str, head: str) -> tuple[str, str]:
    if not diff.files:
        return "empty", ""
    if diff.markers:
        return "failed", "Conflict markers were left at:\n" + "\n".join(diff.markers)
    if FILE in diff.paths and (fault := fault_in_config(verifier.clone.git, head)):
        return "failed", fault
    if config.verify is None:
        return "skipped", ""
    if (first := verifier.passed(head, config) or verifier.run(head, config)).passed:
        return "passed", first.log
    if (second := verifier.run(head, config)).passed:
        return "flaky", joined(
            first.log, "It passed when it was run again. The log above is of the first run."
        )
    if verifier.fails_by_itself(base, config, since=now()):
        return "base_fails", second.log
    return "failed", second.log


def _as_last_seen(clone: Clone, git: Git, seen: Json, base: str) -> str | None:
    """The change that a person saw, moved to the new change's base, so that what came from base is in both."""
    if not clone.fetch(seen["head"], "claimboard/") or not clone.has(seen["base"]):
        return None
    head: str = seen["head"]
    return head if seen["base"] == base else replay(git, seen["base"], head, base).tree


def _held_tasks(clone: Clone, key: str, tip: str, head: str) -> list[str]:
    """The other tasks whose branches share commits with this change that base lacks."""
    history = [line.split() for line in clone.git("rev-list", "--parents", head, f"^{tip}").splitlines()]
    ours = {commit for commit, *_ in history}
    firsts = [f"--contains={commit}" for commit, *parents in history if ours.isdisjoint(parents)]
    sharing = clone.branches(*firsts) if firsts else {}
    owned = [(found[1], commit) for name, commit in sharing.items() if (found := TASK_BRANCH.match(name))]
    own_tips = {head} | {commit for owner, commit in owned if owner == key}

    def was_built_on_ours(theirs: str) -> bool:
        forks = clone.git("merge-base", "--all", theirs, head).split()
        return theirs not in ours and own_tips.issuperset(ours.intersection(forks))

    return sorted({owner for owner, commit in owned if owner != key and not was_built_on_ours(commit)})
