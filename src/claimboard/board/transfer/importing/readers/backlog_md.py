"""Backlog.md's task files: YAML front matter, and then the task's text. One, several in a row, or a folder."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import yaml

from claimboard.board.transfer.importing.drafts import BadFile, Draft, Reading, describe, excerpt, printable
from claimboard.board.transfer.importing.readers.records import Record

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_HAS_TITLE = re.compile(r"(?im)^title *:")
_HAS_STATE = re.compile(r"(?im)^(?:status|priority|dependencies) *:")
# `cat` joins a file that lacks its last line break to the next one's first line.
_FENCE_OR_FILE = re.compile(r"(?m)^ *```|---[ \t]*\n(?=(?i:id|title|status) *:)")
# Backlog.md accepts `assignee: @kim`, which YAML does not.
_PEOPLE = re.compile(r"(?m)^(?:assignee|reporter):.*\n(?:[ \t-].*\n)*")
_BARE_MENTION = re.compile(r"(?<=[\s\[,])@")
_MARKER = re.compile(r"(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->[ \t]*\n?")
_ID = re.compile(r"(?:([a-z]+)-)?(\d{1,9}(?:\.\d{1,9})*)")
_MAX_FRONT_MATTER = 50_000
_MEND = "Mend its front matter. A value that holds a colon needs quotes round it."


def is_task_file(text: str) -> bool:
    return _states_a_task(_FRONT_MATTER.match(_as_typed(text[: 2 * _MAX_FRONT_MATTER])))


def read_task_files(text: str, filename: str) -> Reading:
    reading = Reading("backlog.md")
    for line, part in _files_in(_as_typed(text)):
        _add(reading, *_parse(part, f"line {line}"), PurePosixPath(filename), {})
    return reading


def read_folder(files: dict[str, str]) -> Reading:
    """`files` has each file's text, by its path."""
    reading = Reading("backlog.md")
    milestones, found = {}, []
    for name, saved in files.items():
        path, text = PurePosixPath(name), _as_typed(saved)
        if path.parent.name == "milestones" and _FRONT_MATTER.match(text):
            milestone, _ = _parse(text, path.name)
            milestones[milestone.text("id")] = milestone.text("title")
        if path.parent.name in ("milestones", "decisions", "docs") or not is_task_file(text):
            reading.skip("The file is not a task", excerpt(path.name))
        else:
            found.append((path, *_parse(text, path.name)))
    if not found:
        raise BadFile(
            "The folder has no Backlog.md task: no .md file starts with front matter that has a title and a status.",
            "Import a folder such as backlog/, or import a list or table as a file of its own.",
        )
    # An archived task's id is given out again, and links go to the first task that has it.
    found.sort(key=lambda each: (_is_archived(each[0]), _numbers(each[1].text("id")), each[0]))
    for path, record, body in found:
        _add(reading, record, body, path, milestones)
    return reading


def _as_typed(text: str) -> str:
    """Text from a web page or a terminal has no-break spaces and colour codes, which YAML does not take."""
    return "\n".join(line.rstrip() for line in printable(text).replace("\u00a0", " ").split("\n"))


def _states_a_task(front_matter: re.Match[str] | None) -> bool:
    return bool(front_matter and _HAS_TITLE.search(front_matter[1]) and _HAS_STATE.search(front_matter[1]))


def _files_in(text: str) -> Iterator[tuple[int, str]]:
    """Each with its first line. Front matter inside a code fence is an example."""
    start, line, fenced = 0, 1, False
    first = _FRONT_MATTER.match(text)
    searched = first.end() if first else len(text)  # No text is searched twice for the end of front matter.
    for match in _FENCE_OR_FILE.finditer(text):
        at = match.start()
        if match[0].endswith("```"):
            fenced = not fenced
        elif not fenced and at >= searched:
            following = _FRONT_MATTER.match(text, at)
            searched = following.end(1) if following else len(text)
            if following and _states_a_task(following):
                yield line, text[start:at]
                start, line, searched = at, line + text.count("\n", start, at), following.end()
    yield line, text[start:]


def _parse(text: str, place: str) -> tuple[Record, str]:
    match = _FRONT_MATTER.match(text)
    where = f"The front matter at {excerpt(place)}"
    if not match or len(match[1]) > _MAX_FRONT_MATTER:
        raise BadFile(f"{where} does not end within {_MAX_FRONT_MATTER:,} characters.", _MEND)
    source = _PEOPLE.sub(lambda people: _BARE_MENTION.sub("", people[0]), match[1])
    try:
        # This loader leaves every value as text, so that the id 1.10 is not the number 1.1.
        fields = yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        near = f", near “{excerpt(source[mark.index - mark.column :].partition(chr(10))[0])}”" if mark else ""
        raise BadFile(f"{where} is not valid YAML{near}.", _MEND) from None
    if not isinstance(fields, dict):
        raise BadFile(f"{where} is not a set of fields.", _MEND)
    stated = {name: value for name, value in fields.items() if value not in ("null", "~")}
    return Record(stated, place), text[match.end() :]


def _add(
    reading: Reading, record: Record, body: str, path: PurePosixPath, milestones: dict[str, str]
) -> None:
    id, title, created = record.text("id"), record.text("title"), record.text("created_date", "created")
    text = re.sub(r"\A\s*## Description[ \t]*\n", "", _MARKER.sub("", body))
    references = "\n".join(
        f"- {each}" for name in ("references", "documentation") for each in record.names(name, "")
    )
    status, milestone = record.status(), record.text("milestone")
    draft = Draft(
        place=record.place,
        ref=_ref(id),
        # Every project has a task 1.
        global_id=f"backlog.md:{_ref(id)} {created} {title}" if id else "",
        title=title,
        description=describe(text, [("References", references)]),
        status="draft" if path.parent.name == "drafts" or _ref(id).startswith("draft") else status,
        archived=_is_archived(path),
        priority=record.text("priority"),
        labels=record.names("labels", "name"),
        project=milestones.get(milestone, milestone),
        due=record.text("due_date"),
        created=created,
        parent=_ref(record.text("parent_task_id", "parent")),
        depends_on=list(map(_ref, record.names("dependencies", "id"))),
    )
    record.get("subtasks")  # Each names its parent.
    record.add_to(reading, draft)


def _is_archived(path: PurePosixPath) -> bool:
    folder = path.parent
    return (folder.parent if folder.name in ("tasks", "drafts") else folder).name == "archive"


def _numbers(id: str) -> list[int]:
    match = _ID.fullmatch(id.casefold())
    return [int(number) for number in match[2].split(".")] if match else []


def _ref(id: str) -> str:
    """`task-07`, `TASK-7` and, once the project has a prefix of its own, `WEB-7` are one task."""
    kind = "draft" if id.casefold().startswith("draft-") else "task"
    return f"{kind}-{'.'.join(map(str, numbers))}" if (numbers := _numbers(id)) else id
