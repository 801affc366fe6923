"""Holds the remote's history against the board and the scripts' notes. It uses none of Claimboard's code."""

from collections import Counter
from itertools import pairwise
from pathlib import PurePath

from tests.faults.checker import every_call_was_answered


def the_base_moves_only_forwards(seen):
    place = {hash: at for at, hash in enumerate([seen.site.first, *(commit.hash for commit in seen.base)])}
    for old, new in pairwise(seen.tips):
        if not place.get(old, len(place)) < place.get(new, -1):
            yield f"it moved from {old} to {new}, and its history does not hold both in that order"


def every_outside_push_is_there(seen):
    return sorted(seen.outside - {commit.hash for commit in seen.base})


def every_tip_passed_verify(seen):
    """By the script's own notes, and by the script's rule applied to the tip's files."""
    for tip in seen.each([tip for tip in seen.tips[1:] if tip not in seen.outside]):
        if tip.tree not in seen.passed:
            yield f"verify never passed {tip.hash}"
        folders = Counter(str(PurePath(path).parent) for path in seen.paths(tip.hash, "broken", "seats"))
        if "broken" in folders or max(folders.values()) > 1:
            yield f"{tip.hash} fails verify"


def each_done_task_is_there_once_and_no_other(seen):
    """A person may drop a task that is done already, which takes nothing off the base."""
    done = {move["key"] for move in seen.facts("task.moved") if move["status"] == "done"}
    there = Counter(key for commit in seen.landed for key in commit.keys)
    for key in done | there.keys():
        if there[key] != (key in done):
            yield f"{key} is {seen.tasks[key].status}, and is on the base {there[key]} times"
    for commit in seen.landed:
        if not len(commit.parents) == len(commit.keys) == len(commit.receipts) == 1:
            yield f"{commit.hash} is not the commit of one task"
    for call in seen.history.of("update_task"):
        if call.ok and seen.tasks[key := call.arguments["id"]].status != "dropped":
            yield f"{key} was dropped, and is {seen.tasks[key].status}"


def what_landed_is_what_was_verified(seen):
    """A change that began on a broken base cannot pass by itself, and is verified only as it lands."""
    pairs = [
        (commit, seen.changes[id]) for commit in seen.landed for id in commit.receipts if id in seen.changes
    ]
    landed = seen.differences([(commit.hash, commit.parents[0]) for commit, _ in pairs])
    meant = seen.differences([(change.head, change.base) for _, change in pairs])
    trees = {head.hash: head.tree for head in seen.each(list(meant))}
    for commit, change in pairs:
        if landed[commit.hash] != meant[change.head]:
            yield f"{commit.hash} differs from the change {change.head}"
        if others := {PurePath(path).name for path in landed[commit.hash]} - {*commit.keys, "shared"}:
            yield f"{commit.hash} holds the work of {sorted(others)}"
        if trees[change.head] not in seen.passed and not seen.paths(change.base, "broken"):
            yield f"verify never passed the change {change.head}"


def what_landed_was_reviewed(seen):
    reviews = seen.history.of("review_task")
    accepted = {
        call.arguments.get("receiptId")
        for call in reviews
        if call.ok and call.arguments["decision"] == "accept"
    }
    for commit in seen.landed:
        if any(seen.tasks[key].needs_review for key in commit.keys) and accepted.isdisjoint(commit.receipts):
            yield f"nobody accepted {commit.hash}"


def no_work_is_lost(seen):
    return sorted({note.split()[1] for note in seen.site.notes("written")} - seen.kept_lines())


def the_board_and_the_base_agree(seen):
    said = {(id, change.landed_as) for id, change in seen.changes.items() if change.state == "landed"}
    there = {(id, commit.hash) for commit in seen.landed for id in commit.receipts}
    yield from (f"only the board has {id} as {commit}" for id, commit in said - there)
    yield from (f"only the base has {id} as {commit}" for id, commit in there - said)


def no_good_change_is_blamed(seen):
    """A plain task writes only its own file, so it neither fails nor conflicts, whatever the others do."""
    plain = {task.id: key for key, task in seen.tasks.items() if task.title == "plain"}
    for returned in seen.facts("change.returned"):
        if returned["task"] in plain and returned["kind"] != "lost":
            yield f"{plain[returned['task']]} came back, for: {returned['kind']}"


def the_person_was_answered(seen):
    return every_call_was_answered(seen.history, None)


def nothing_is_left_stuck(seen):
    return seen.unfinished


CHECKS = (
    the_base_moves_only_forwards,
    every_outside_push_is_there,
    every_tip_passed_verify,
    each_done_task_is_there_once_and_no_other,
    what_landed_is_what_was_verified,
    what_landed_was_reviewed,
    no_work_is_lost,
    the_board_and_the_base_agree,
    no_good_change_is_blamed,
    the_person_was_answered,
    nothing_is_left_stuck,
)


def violations(seen):
    """What each check found, under its name. Empty when all hold."""
    return {check.__name__: found for check in CHECKS if (found := list(check(seen)))}
