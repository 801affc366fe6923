"""A change as its reviewer sees it: the files, and a patch of bounded size."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from pathspec import GitIgnoreSpec

from claimboard.cli.prose import Json
from claimboard.cli.repository.attributes import attributes_of
from claimboard.cli.repository.git import Git, failure
from claimboard.cli.runner.masking import Mask

MOST_FILES = 1000
LONGEST_PATCH = 400_000
LONGEST_FILE = 100_000  # Of one file's part of the patch.
MOST_NAMED = 20  # In a list of paths that is meant to be read.
SNIFFED_BYTES = 8000  # As many as git looks at.
LONGEST_PATH = 4096
DIFF = ("-c", "core.quotePath=false", "diff-tree", "-r", "--find-renames", "--ignore-submodules=none")
STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
GENERATED = GitIgnoreSpec.from_lines(
    """
    uv.lock poetry.lock pdm.lock Pipfile.lock pixi.lock package-lock.json npm-shrinkwrap.json yarn.lock
    pnpm-lock.yaml bun.lock deno.lock Cargo.lock go.sum Gemfile.lock composer.lock mix.lock flake.lock
    Podfile.lock pubspec.lock Package.resolved packages.lock.json gradle.lockfile .terraform.lock.hcl
    *.min.js *.min.css *.js.map *.css.map *_pb2.py *_pb2.pyi *_pb2_grpc.py *.pb.go *.pb.cc *.pb.h
    """.split()  # noqa: SIM905
)


@dataclass
class File:
    path: str
    old_path: str | None
    status: str
    added: int
    removed: int
    binary: bool
    parts: int  # In the patch. A file that became a link has two.
    generated: bool = False
    stray_nul: bool = False  # Git takes it for binary, but it reads as text.
    marker_size: int = 7
    text: str | None = None  # Its part of the patch, unless that is left out.

    @property
    def names(self) -> list[str]:
        return [self.path, self.old_path] if self.old_path else [self.path]

    def as_json(self) -> Json:
        return {
            "path": _path(self.path),
            **({"oldPath": _path(self.old_path)} if self.old_path else {}),
            "status": self.status,
            "added": self.added,
            "removed": self.removed,
            "binary": self.binary,
            "generated": self.generated,
            "omitted": self.text is None,
        }


@dataclass
class Diff:
    files: list[File]
    listed: list[File]  # At most MOST_FILES of them.
    markers: list[str] = field(default_factory=list)  # Where it adds conflict markers, as path:line.

    @property
    def patch(self) -> str:
        return "".join(file.text or "" for file in self.listed)

    @property
    def paths(self) -> list[str]:
        return [name for file in self.files for name in file.names]


def describe(git: Git, old: str, new: str, mask: Mask) -> Diff:
    """`git` comes from `attributes.ruled_by`. Where there is no room for all, generated files give way."""
    files = _files(git, old, new)
    by_worth = sorted(files, key=lambda file: file.generated)[:MOST_FILES]
    chosen = set(map(id, by_worth))
    diff = Diff(files, [file for file in files if id(file) in chosen])
    room = {False: LONGEST_PATCH, True: LONGEST_PATCH}  # By `generated`, so that little is held in memory.
    for file, raw in _parts(git, files, diff.markers, old, new):
        if file.stray_nul:
            [(_, raw)] = _parts(git, [file], diff.markers, "--text", old, new, "--", *file.names)
            signs = re.findall(rb"(?m)^[-+]", (raw or b"").partition(b"\n@@ ")[2])
            file.binary, file.added, file.removed = False, signs.count(b"+"), signs.count(b"-")
        if raw is not None and id(file) in chosen and len(raw) <= 4 * room[file.generated]:
            text = _shown(raw, mask)
            if len(text) <= min(LONGEST_FILE, room[file.generated]):
                file.text = text
                room[file.generated] -= len(text)
    left = room[False]
    for file in by_worth:
        if file.generated and file.text:
            if len(file.text) > left:
                file.text = None
            left -= len(file.text or "")
    return diff


def readable(text: str | bytes) -> str:
    """Bytes that JSON or a database would refuse are spelled out, so that two different ones still differ."""
    return os.fsencode(text).decode(errors="backslashreplace").replace("\0", "\\x00")


def some_paths(paths: list[str]) -> list[str]:
    return [_path(path) for path in paths[:MOST_NAMED]]


def _path(path: str) -> str:
    return readable(path)[-LONGEST_PATH:]


def _files(git: Git, old: str, new: str) -> list[File]:
    fields = git.fields(*DIFF, "-z", "--raw", "--numstat", old, new)[::-1]
    files = []
    while fields and fields[-1].startswith(":"):
        letter = fields.pop().split()[-1][0]
        old_path = fields.pop() if letter == "R" else None
        status = STATUSES.get(letter, "modified")
        files.append(File(fields.pop(), old_path, status, 0, 0, False, 2 if letter == "T" else 1))
    for file in files:
        added, removed, path = fields.pop().split("\t", 2)
        if not path:  # A rename, whose two names follow.
            del fields[-2:]
        file.binary = added == "-"
        file.added, file.removed = (0, 0) if file.binary else (int(added), int(removed))
    if files:
        names = (name for file in files for name in file.names)
        known = attributes_of(git, names, "linguist-generated", "filter", "diff", "conflict-marker-size")
        for file in files:
            file.generated = all(
                _is_generated(name, known[name]["linguist-generated"]) for name in file.names
            )
            if file.binary and file.status != "deleted" and known[file.path]["diff"] != "unset":
                file.stray_nul = _reads_as_text(git, f"{new}:{file.path}")
            file.binary |= all(known[name]["filter"] == "lfs" for name in file.names)
            if (size := known[file.path]["conflict-marker-size"]).isdecimal():
                file.marker_size = int(size) or file.marker_size
    return files


def _reads_as_text(git: Git, blob: str) -> bool:
    """One NUL in a comment would otherwise hide a whole program from its review."""
    with git.start("cat-file", "blob", blob) as process:
        assert process.stdout
        start = process.stdout.read(SNIFFED_BYTES).decode(errors="replace")
    return len(re.findall(r"[\x00-\x08\ufffd]", start)) < len(start) / 10


def _is_generated(path: str, attribute: str) -> bool:
    if attribute == "unspecified":
        return GENERATED.match_file(path.rpartition("/")[2].replace("\n", " "))
    return attribute not in ("unset", "false")


def _parts(
    git: Git, files: list[File], markers: list[str], *what: str
) -> Iterator[tuple[File, bytes | None]]:
    """Each file with its part of the patch, or None if that is far too long. All of it is searched for markers."""
    args = ("--literal-pathspecs", *DIFF, "--patch", "--no-ext-diff", "--no-textconv", *what)
    with git.start(*args) as process:
        assert process.stdout
        lines = _lines(process.stdout)
        line = next(lines, b"")
        for file in files:
            kept, headers, number = bytearray(), 0, 0
            marker = re.compile(rb"\+(?:<{%d}|>{%d})(?: |\r?$)" % (file.marker_size, file.marker_size))
            while line and (headers := headers + line.startswith(b"diff --git ")) <= file.parts:
                if len(kept) <= 4 * LONGEST_FILE:
                    kept += line
                if line.startswith(b"@@ "):
                    number = int(re.findall(rb"\+(\d+)", line)[0])
                elif line.startswith((b"+", b" ")):
                    if marker.match(line) and len(markers) < MOST_NAMED:
                        markers.append(f"{readable(file.path)}:{number}")
                    number += 1
                line = next(lines, b"")
            yield file, bytes(kept) if len(kept) <= 4 * LONGEST_FILE else None
        errors = process.communicate()[1]
    if process.returncode or line:
        raise failure(args, errors or b"its patch does not match its list of files")


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    """Of a line that is too long for any patch, only enough to know that."""
    while line := stream.readline(4 * LONGEST_FILE + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(LONGEST_FILE)


def _shown(part: bytes, mask: Mask) -> str:
    header, hunk, hunks = part.partition(b"\n@@ ")
    return readable(header + hunk + mask.hide_within_lines(hunks))
