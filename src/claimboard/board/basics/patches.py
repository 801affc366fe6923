"""Reading git's patch file by file, and telling which paths a reviewer should have pointed out."""

import codecs
import re
from dataclasses import dataclass

CONFIG = "claimboard.toml"
_TEST_FOLDERS = {"test", "tests", "testing", "testdata", "spec", "e2e", "__tests__", "__snapshots__"}
_TEST_NAME = re.compile(
    r"^(?:conftest\.py|pytest\.ini|tox\.ini|tests?[_.]|(?:jest|vitest|playwright)\.config\.)"
    r"|(?:[_.-](?:tests?|spec)|Tests?)\.\w{1,9}$"
)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_STATUS_OF_HEADER = {"new file mode": "added", "deleted file mode": "deleted", "rename from": "renamed"}
_MEANING_OF_MODE = {
    "100644": "a plain file",
    "100755": "executable",
    "120000": "a link",
    "160000": "a submodule",
}


def is_test(path: str) -> bool:
    folders, _, name = path.rpartition("/")
    return not _TEST_FOLDERS.isdisjoint(folders.lower().split("/")) or _TEST_NAME.search(name) is not None


def is_config(path: str) -> bool:
    return path.lower() == CONFIG


@dataclass
class Part:
    """One file of a patch."""

    path: str
    old_path: str | None = None
    status: str = "modified"
    added: int = 0
    removed: int = 0
    binary: bool = False
    becomes: str | None = None  # What it now is, if its mode is worth a remark.
    hunks: str = ""


def split(patch: str) -> list[Part]:
    """A file that became a link, or ceased to be one, has two parts in git's patch, and one here."""
    parts: list[Part] = []
    for text in re.split(r"(?m)^diff --git ", patch)[1:]:
        part = _part(text)
        if parts and parts[-1].path == part.path:
            gone = parts.pop()
            part.status, part.removed, part.hunks = "modified", gone.removed, gone.hunks + part.hunks
        parts.append(part)
    return parts


def _part(text: str) -> Part:
    head, first_hunk, rest = text.partition("\n@@ ")
    names, *headers = head.split("\n")
    # Unless it was renamed, both names are the same, so a space in them leaves no doubt where the first ends.
    part = Part(_unquoted(names[: len(names) // 2]).removeprefix("a/"), hunks=first_hunk[1:] + rest)
    part.added, part.removed = rest.count("\n+"), rest.count("\n-")
    for header in headers:
        part.binary |= header.startswith("Binary files ")
        if found := re.fullmatch(
            r"(new file mode|deleted file mode|new mode|rename from|rename to) (.*)", header
        ):
            what, value = found.groups()
            part.status = _STATUS_OF_HEADER.get(what, part.status)
            if what == "rename from":
                part.old_path = _unquoted(value)
            elif what == "rename to":
                part.path = _unquoted(value)
            elif what == "new mode" or (what == "new file mode" and value != "100644"):
                part.becomes = _MEANING_OF_MODE.get(value)
    return part


def _unquoted(name: str) -> str:
    """Git quotes a name as C does. A runner has spelt out bytes that are not UTF-8, and they stay so."""
    if not re.fullmatch(_QUOTED, name):
        return name
    escapes = rb'(?:\\(?:[0-3][0-7]{2}|[abtnvfr"\\]))+'
    raw = re.sub(
        escapes,
        lambda found: codecs.decode(found[0], "unicode_escape").encode("latin-1"),
        name[1:-1].encode(),
    )
    return raw.decode(errors="backslashreplace")
