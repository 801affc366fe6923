"""A change's files as HTML: which are open, which are folded, and why. `process.py` runs this as a program."""

import json
import os
import pickle
import sys
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from claimboard.api.web.diffs import lines
from claimboard.api.web.diffs.lines import Line
from claimboard.board.basics import patches
from claimboard.board.basics.patches import Part

# docs/repositories.md states these. A browser on a phone sets them, more than the server does.
MOST_LINES_OF_AN_OPEN_FILE = 400
MOST_LINES_AT_ONCE = 1500
CHARACTERS_IN_A_LINE = 200  # A longer one counts as several.
HIGHLIGHTING_SECONDS = 2


@dataclass
class File:
    part: Part
    generated: bool = False
    omitted: bool = False
    folded: str = ""  # Why.
    lines: list[Line] = field(default_factory=list)

    @property
    def length(self) -> int:
        return max(self.part.hunks.count("\n"), len(self.part.hunks) // CHARACTERS_IN_A_LINE)

    @property
    def marks(self) -> list[tuple[str, str]]:
        """Each with its tone."""
        part = self.part
        names = [part.path, part.old_path or part.path]
        marks = [
            (part.status != "modified" and part.status.capitalize(), "neutral"),
            (part.becomes and f"Now {part.becomes}", "warn"),
            (any(map(patches.is_config, names)) and "Rules for landing", "warn"),
            (any(map(patches.is_test, names)) and "Test", "warn"),
            (lines.has_unseen(part.hunks) and "Hidden characters", "bad"),
        ]
        return [(text, tone) for text, tone in marks if text]


def draw(
    files: str, file_count: int, patch: str, since: bool, file: int | None, start: int, **context: object
) -> str:
    """The list of files or, with `file`, that one's lines from `start` on."""
    listed = json.loads(files)
    found = _files(listed, patches.split(patch), since)
    if file is None:
        shown, left = _fold(found), 0
    else:
        shown = found[file : file + 1]
        left = sum(_take_lines(each, start) for each in shown)
    with lines.for_at_most(HIGHLIGHTING_SECONDS):
        for each in shown:
            lines.highlight(each.part.path, each.lines)
    templates = Environment(
        loader=PackageLoader("claimboard.api.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"path": _path_as_html, "number": "{:,}".format}
    return templates.get_template("diff.html").render(
        context,
        files=found if file is None else shown,
        one=file,
        start=start,
        left=left,
        since=since,
        unlisted=file_count - len(listed),
        omitted=sum(each["omitted"] for each in listed),
        most_at_once=MOST_LINES_AT_ONCE,
    )


def _files(listed: list[dict[str, object]], parts: list[Part], since: bool) -> list[File]:
    """The patch decides what is shown. The list adds what is known of each file, and those that have no text."""
    by_path = {each["path"]: each for each in listed}
    files = []
    for part in parts:
        known = by_path.pop(part.path, {})
        files.append(File(part, generated=bool(known.get("generated"))))
    if not since:
        for known in by_path.values():
            facts = [known[name] for name in ("path", "oldPath", "status", "added", "removed", "binary")]
            files.append(File(Part(*facts), bool(known["generated"]), omitted=True))  # type: ignore[arg-type]
    return sorted(files, key=lambda file: (not patches.is_config(file.part.path), file.part.path))


def _fold(files: list[File]) -> list[File]:
    """Gives those that stay open."""
    room = MOST_LINES_AT_ONCE
    for file in files:
        reasons = {
            "Binary": file.part.binary,
            "Too large to show": file.omitted,
            "Generated": file.generated,
            f"Over {MOST_LINES_OF_AN_OPEN_FILE} lines": file.length > MOST_LINES_OF_AN_OPEN_FILE,
            f"Past the first {MOST_LINES_AT_ONCE:,} lines": file.length > room,
        }
        file.folded = next((why for why, applies in reasons.items() if applies), "")
        if not file.folded:
            file.lines = lines.parse(file.part.hunks)
            room -= file.length
    return [file for file in files if file.lines]


def _take_lines(file: File, start: int) -> int:
    """Gives how many are left after them."""
    rest = lines.parse(file.part.hunks)[start:]
    file.lines = rest[:MOST_LINES_AT_ONCE]
    return len(rest) - len(file.lines)


def _path_as_html(path: str) -> Markup:
    shown = lines.as_html(path)
    for blank in "\n\t":
        shown = shown.replace(blank, Markup("<mark>⟨U+{:04X}⟩</mark>").format(ord(blank)))
    return shown


if __name__ == "__main__":
    os.nice(5)  # Agents' calls come first.
    pickle.dump(draw(**pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
