"""The server's answers as text, for people to read and for commands to take on their input."""

import json
from collections.abc import Iterable
from textwrap import indent
from typing import Any

Json = dict[str, Any]
RECEIPT_LISTS = {"claims": "Claims", "notDone": "Not done", "unknowns": "Unknown", "learnings": "Learnt"}


def joined(*parts: str | None, by: str = "\n\n") -> str:
    return by.join(part for part in parts if part)


def item(label: str, text: str | None) -> str:
    """Further lines are indented, so that nobody's text can pass for another item."""
    return f"{label}: " + "\n    ".join(text.splitlines()) if text else ""


def section(heading: str, entries: Iterable[str | None]) -> str:
    body = joined(*entries, by="\n")
    return f"{heading}\n{indent(body, '  ')}" if body else ""


def identity(who: Json, url: str) -> str:
    return f"{who['name']} ({who['kind']}), in the workspace {who['workspace']} at {url}"


def stub(task: Json) -> str:
    return f"{task['key']} ({task['status']}) {task['title']}"


def question(asked: Json) -> str:
    answerer = "Relayed from chat" if asked["relayed"] else f"{asked['answeredByName']} answered"
    return joined(
        item(f"{asked['askedByName']} asked", asked["question"]),
        item("Options", " | ".join(asked["options"])),
        item(answerer, asked["answer"]),
        by="\n",
    )


def comment(said: Json) -> str:
    return item(said["byName"], said["text"])


def attachments(attached: list[Json]) -> str:
    heading = "Attachments, which `claimboard fetch ID -o FILE` gets"
    return section(
        heading, (item(each["attachmentId"], f"{each['name']}, by {each['byName']}") for each in attached)
    )


def run(past: Json) -> str:
    facts = f"Attempt {past['attempt']} by {past['agentName']}, {past['state']}"
    facts += f", {past['usage']['cost']}" if past["usage"] else ""
    return item(facts, joined(past["lastNote"], past["reason"], by="\n")) or facts


def receipt(given: Json) -> str:
    return joined(
        item(f"{given['byName']} reported{' too late' if given['late'] else ''}", given["outcome"]),
        *(item("Artifact", json.dumps(artifact, ensure_ascii=False)) for artifact in given["artifacts"]),
        *(item(label, line) for name, label in RECEIPT_LISTS.items() for line in given[name]),
        *map(_verdict, given["checks"]),
        given["change"] and change(given["change"]),
        item("Proposed next step", given["nextStep"]),
        by="\n",
    )


def _verdict(check: Json) -> str:
    is_word = (check["kind"], check["result"]) == ("text", "passed")
    heading = "The agent's word" if is_word else f"Check {check['result']}"
    return item(heading, joined(check["label"], check["seen"], by=". "))


def change(made: Json) -> str:
    files = f"{made['fileCount']:,} file{'s' * (made['fileCount'] != 1)}" if made["base"] else "not verified"
    where = f"landed as {made['landedAs']}" if made["landedAs"] else made["branch"] and f"on {made['branch']}"
    return item(
        "Change", joined(joined(made["head"][:12], files, where, by=", ") + ".", touches(made), by=" ")
    )


def touches(made: Json) -> str:
    """What a reviewer should not miss, since it can make a bad change pass."""
    tests = made["testFiles"] and f"{made['testFiles']:,} test file{'s' * (made['testFiles'] != 1)}"
    what = joined(made["editsConfig"] and "claimboard.toml", tests, by=" and ")
    return what and f"It changes {what}."


def landing(project: Json, *, batch: bool = True) -> str:
    is_halted = project["trouble"] == "rewritten"
    why = project["waitsBecause"] or ("The base's history was rewritten." if is_halted else None)
    now = item(f"Landing in {project['name']}", " ".join(project["batch"])) if batch else None
    return joined(now, item(f"Changes wait in {project['name']}", why), by="\n")


def approval(given: Json) -> str:
    warning = (
        "It was begun before, so it may be half done: check before you act." if given["mayBeHalfDone"] else ""
    )
    return joined(item(f"{given['approvedByName']} approved", given["step"]), warning, by="\n")


def decision(note: Json) -> str:
    return joined(item(note["byName"], note["text"]), item("Because", note["reason"]), by="\n")


def checks(task: Json) -> str:
    given = ({name: value for name, value in check.items() if value is not None} for check in task["checks"])
    return section("Checks", (json.dumps(check, ensure_ascii=False) for check in given))


def dependency(done: Json) -> str:
    heading = joined(f"{done['key']} ({done['title']})", done["landedAs"], by=", landed as ")
    return item(heading, done["outcome"]) or heading


def earlier_note(note: Json) -> str:
    return item(f"Attempt {note['attempt']}", note["text"])


def briefing(claim: Json) -> str:
    """All that `start_task` hands over, but for the lease."""
    task, approved = claim["task"], claim["approval"]
    feedback = claim["feedback"]
    return joined(
        f"{task['key']}: {task['title']}",
        task["description"],
        approved and section("Do this step, and nothing more", [approval(approved)]),
        section("Do not take this step, whose approval has lapsed", [claim["lapsedStep"]]),
        section("Sent back for rework", [claim["reworkNote"]]),
        feedback and section(f"Feedback on the last change ({feedback['kind']})", [feedback["text"]]),
        section("Answers", map(question, claim["answers"])),
        checks(task),
        section("Comments", map(comment, claim["comments"])),
        attachments(claim["attachments"]),
        section("What it depends on", map(dependency, claim["dependencies"])),
        section("This run's last note", [claim["lastNote"]]),
        section("Earlier runs", map(run, claim["earlierRuns"])),
        section("Earlier runs' notes", map(earlier_note, claim["earlierNotes"])),
        section("Earlier receipts", map(receipt, claim["earlierReceipts"])),
        section("Decisions", map(decision, claim["decisions"])),
        section("Learnings", map(decision, claim["learnings"])),
    )


def message(mail: Json) -> str:
    sender = f"{mail['fromName']} ({mail['from']}) in {mail['threadId']}"
    if mail["kind"] == "request":
        return section(f"Request from {sender}", [mail["text"]])
    return joined(
        section(f"You asked {sender}", [mail["request"]]),
        section(f"The result ({mail['outcome']})", [mail["text"] or "(none)"]),
        by="\n",
    )
