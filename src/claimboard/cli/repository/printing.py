"""`claimboard diff`: a change for a terminal to show, or for git to apply."""

import re
import sys

import click

from claimboard.board.basics import patches
from claimboard.board.basics.unseen import spelt_out
from claimboard.cli import lookups, prose
from claimboard.cli.output import note, table
from claimboard.cli.prose import Json
from claimboard.cli.refusals import refusal
from claimboard.cli.repository.git import Git, GitError
from claimboard.cli.repository.mending import checkout_of, commit_named

COLOURS = {"+": "green", "-": "red", "@": "cyan"}
# What a runner puts in place of a secret, and of a byte that is not text. A file may also just say so.
MAYBE_REPLACED = re.compile(r"\[hidden\]|\\x(?:00|[89a-f][0-9a-f])")
MOST_NAMED = 10


def list_files(diff: Json, since: bool) -> None:
    files = diff["files"]
    if since:
        files = [vars(part) | {"oldPath": part.old_path} for part in patches.split(diff["sincePatch"])]
    rows = (
        (
            file["status"],
            f"+{file['added']}",
            f"-{file['removed']}",
            " -> ".join(_path(name) for name in (file["oldPath"], file["path"]) if name),
            ", ".join(mark for mark in ("binary", "generated", "omitted") if file.get(mark)),
        )
        for file in files
    )
    table(("status", "added", "removed", "path", "note"), rows, "No file differs.")
    _remark(diff, _unlisted(diff))


def show(diff: Json, since: bool) -> None:
    patch = diff["sincePatch" if since else "patch"]
    lines, in_header = [], False
    for line in patch.removesuffix("\n").split("\n") if patch else []:
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@ "))
        shown = spelt_out(re.sub("\r$", "␍", line), is_code=True)
        lines.append(
            click.style(shown, bold=True) if in_header else click.style(shown, COLOURS.get(line[:1]))
        )
    click.echo("\n".join(lines) or "No file differs.")
    if lacking := _lacking(diff, since, with_binary=False):
        _remark(diff, f"Too large to show: {lacking}.")
    else:
        _remark(diff, "")


def write_patch(diff: Json, since: bool) -> None:
    """The board's copy was made to be read. Where that may not be the whole truth, git is asked instead."""
    patch = diff["sincePatch" if since else "patch"]
    lacking, is_doubtful = _lacking(diff, since, with_binary=True), MAYBE_REPLACED.search(patch)
    exact = _from_git(diff) if (lacking or is_doubtful) and not since else None
    sys.stdout.buffer.write(patch.encode() if exact is None else exact)
    sys.stdout.buffer.flush()
    hint = f"For the exact patch, run `claimboard diff {diff['key']}` in the project's checkout."
    if exact is None and lacking:
        raise refusal("incomplete_patch", f"This patch lacks what is binary or too large: {lacking}.", hint)
    if exact is None and is_doubtful:
        note(
            f"In this patch, [hidden] may stand for a secret, and an escape such as \\xff for a byte. {hint}"
        )


def _from_git(diff: Json) -> bytes | None:
    if (checkout := checkout_of(lookups.task(diff["key"])["project"])) is None:
        return None
    git, change = Git(checkout.root), diff["change"]
    # A change's branch goes once it has landed.
    landed = change["landedAs"]
    old, new = (f"{landed}^", landed) if landed else (change["base"], change["head"])
    try:
        if commit_named(git, new) is None and checkout.remote:
            branch = checkout.base if landed else change["branch"]
            git(
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                checkout.remote,
                f"refs/heads/{branch}",
            )
        return git.run("diff-tree", "-r", "--patch", "--binary", "--find-renames", old, new).stdout
    except GitError as error:
        note(str(error))
        return None


def _lacking(diff: Json, since: bool, *, with_binary: bool) -> str:
    paths = [file["path"] for file in diff["files"] if file["omitted"]]
    if with_binary:
        paths += [
            part.path for part in patches.split(diff["sincePatch" if since else "patch"]) if part.binary
        ]
    more = max(len(paths) - MOST_NAMED, 0) + diff["change"]["fileCount"] - len(diff["files"])
    return prose.joined(*map(_path, paths[:MOST_NAMED]), f"{more:,} more files" if more > 0 else "", by=", ")


def _unlisted(diff: Json) -> str:
    more = diff["change"]["fileCount"] - len(diff["files"])
    return f"{more:,} more files are not listed." if more > 0 else ""


def _remark(diff: Json, limit: str) -> None:
    if remarks := prose.joined(limit, prose.touches(diff["change"]), by="\n"):
        note(remarks)


def _path(path: str) -> str:
    return spelt_out(path, is_code=True).replace("\n", "⟨U+000A⟩").replace("\t", "⟨U+0009⟩")
