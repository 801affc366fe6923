"""Submodules. Their commits are fetched into the runner's clone, so each is fetched once for all the trees."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from claimboard.cli.repository.folders import Folder, remove
from claimboard.cli.repository.git import Git, GitError

FILE = ".gitmodules"
GITLINK = "160000"
NOWHERE = "a-working-tree-has-no-address-to-push-to"


@dataclass(frozen=True)
class Declared:
    name: str
    url: str
    is_wanted: bool


def declared(git: Git, folder: Path) -> dict[str, Declared]:
    """By path. A file that git cannot read declares none."""
    if not (folder / FILE).is_file():
        return {}
    listed = git.run("config", "-z", "--no-includes", "--file", str(folder / FILE), "--list", allow=(0, 128))
    settings = {key: value for key, _, value in (each.partition("\n") for each in _fields(listed.stdout))}
    names = [found[1] for key in settings if (found := re.fullmatch(r"submodule\.(.+)\.path", key))]
    return {
        settings[f"submodule.{name}.path"]: Declared(
            name, settings[f"submodule.{name}.url"], settings.get(f"submodule.{name}.update") != "none"
        )
        for name in names
        if f"submodule.{name}.url" in settings
    }


def pinned(folder: Folder) -> dict[str, str]:
    """The commit that the index names for each submodule's path."""
    entries = (entry.partition("\t") for entry in folder.git.fields("ls-files", "-z", "--stage"))
    return {path: facts.split()[1] for facts, _, path in entries if facts.startswith(GITLINK)}


def inside(folder: Folder, path: str) -> Folder:
    mark = hashlib.sha256(bytes(folder.path / path)).hexdigest()[:16]
    return Folder(folder.clone, folder.path / path, folder.index.with_name(f"index-{mark}"), folder.lock)


def check_out(folder: Folder) -> None:
    """Any branch can name an address on this machine, so one is used only if the person's checkout has it too."""
    if not (folder.path / FILE).is_file():
        return
    checkout = folder.clone.checkout
    theirs = Git(checkout.root)
    known = {}
    for each in declared(theirs, checkout.root).values():
        # `git submodule init` has resolved it there, and the person may have changed it since.
        own = theirs("config", "--default=", f"submodule.{each.name}.url")
        known[each.url] = own or _resolved(each.url, checkout.address)
    _check_out(folder, checkout.address, known, is_trusted=False)


def _check_out(folder: Folder, origin: str, known: dict[str, str], *, is_trusted: bool) -> None:
    modules = declared(folder.git, folder.path)
    for path, commit in pinned(folder).items() if modules else ():
        if not ((module := modules.get(path)) and module.is_wanted):
            continue
        url = known.get(module.url) or _resolved(module.url, origin)
        trusts = is_trusted or module.url in known
        _fetch(folder, url, commit, is_trusted=trusts)
        own = inside(folder, path)
        if not any(own.path.iterdir()):
            remove(own.index)
        own.reset(commit)
        own.make_repository(commit, None, {})
        Git(own.path)("remote", "add", "--", "origin", url)
        Git(own.path)("config", "remote.origin.pushurl", NOWHERE)
        Git(folder.path)("config", "--", f"submodule.{module.name}.url", url)
        _check_out(own, url, {}, is_trusted=trusts)


def _fetch(folder: Folder, url: str, commit: str, *, is_trusted: bool) -> None:
    clone, kept = folder.clone, f"refs/submodules/{commit}"
    env = clone.access | {"GIT_PROTOCOL_FROM_USER": str(int(is_trusted))}
    fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", url)
    with clone.locked("submodules"):
        if clone.git.holds("show-ref", "--quiet", kept):
            return
        try:
            clone.git(*fetch, f"{commit}:{kept}", env=env)
        except GitError:  # Some servers give out only what a branch names.
            clone.git(*fetch, f"+refs/heads/*:{kept}-branches/*", env=env)
            clone.git("update-ref", kept, commit)


def _resolved(url: str, origin: str) -> str:
    """As git reads an address that begins with `./` or `../`."""
    if not url.startswith(("./", "../")):
        return url
    origin = origin.rstrip("/") + "/"
    while step := re.match(r"(\.\.?)/", url):
        url = url[step.end() :]
        if step[1] == "..":
            origin = re.sub(r"[^/:]*/$", "", origin)
    return origin + url


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
