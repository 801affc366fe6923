"""`claimboard.toml`, and the checkout that holds one."""

import hashlib
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec

from claimboard.cli.refusals import Refused, refusal
from claimboard.cli.repository.git import Git

FILE = "claimboard.toml"
LONGEST_TIMEOUT = 7 * 24 * 3600
# What `git check-ref-format --branch` refuses.
NO_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/]|[/.]$|(^|/)\.|\.lock(/|$)|^(HEAD|@)$")


@dataclass(frozen=True)
class Config:
    project: str
    base: str = "main"
    remote: str | None = None
    setup: str | None = None
    verify: str | None = None
    copy: tuple[str, ...] = ()
    review: tuple[str, ...] | None = None  # None: a person reviews every change.
    land: str = "push"
    timeout: float = 1800

    def needs_review(self, paths: list[str]) -> list[str]:
        """Those that match `review`, and this file itself, which comes first."""
        patterns = GitIgnoreSpec.from_lines(self.review or ())
        # The patterns' wildcards stop at a newline, though git's do not.
        matching = [path for path in paths if patterns.match_file(path.replace("\n", " "))]
        return list(dict.fromkeys([path for path in paths if path.lower() == FILE] + matching))


@dataclass(frozen=True)
class Checkout:
    """The person's own working tree, in which a runner was started."""

    root: Path
    project: str
    base: str = "main"
    remote: str | None = None  # An address. None stands for this repository itself.
    push_remote: str | None = None  # Where pushes go, if the remote has another address for them.

    @property
    def address(self) -> str:
        return self.remote or str(self.root)

    @property
    def mark(self) -> str:
        """Names what is kept for it elsewhere."""
        return hashlib.sha256(bytes(self.root)).hexdigest()[:12]


def find_checkout(folder: Path) -> Checkout | None:
    """The repository around this folder, if it has opted in."""
    root = root_of(folder)
    if root is None or not (root / FILE).is_file():
        return None
    return checkout_of(root, (root / FILE).read_bytes().decode(errors="surrogateescape"))


def root_of(folder: Path) -> Path | None:
    folder = Path(folder).resolve()
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def checkout_of(root: Path, text: str) -> Checkout:
    config = parse(text)
    if config.remote is None:
        return Checkout(root, config.project, config.base)
    git = Git(root)
    if config.remote in git("remote").splitlines():
        addresses = [git("remote", "get-url", *which, config.remote) for which in ([], ["--push"])]
    elif re.search(r"[/:.]", config.remote):
        addresses = [config.remote] * 2
    else:
        raise _fault(FILE, _line_of("remote", text), f"this repository has no remote named {config.remote}")
    fetching, pushing = (_absolute(address, root) for address in addresses)
    if fetching in (str(root), str(root / ".git")):
        return Checkout(root, config.project, config.base)
    return Checkout(root, config.project, config.base, fetching, None if pushing == fetching else pushing)


def parse(text: str, source: str = FILE) -> Config:
    """Raises Refused, with the line that is wrong. `source` names the file in that message."""
    text = text.removeprefix("\ufeff")
    if stray := re.search(r"[\udc80-\udcff]", text):
        raise _fault(source, text.count("\n", 0, stray.start()) + 1, "the file must be UTF-8")
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        what, _, where = str(error).rpartition(" (at ")
        line = re.search(r"line (\d+)", where)
        raise _fault(source, int(line[1]) if line else len(text.splitlines()), what) from None
    for key, value in values.items():
        if wrong := _wrong_with(key, value):
            raise _fault(source, _line_of(key, text), wrong)
    if "project" not in values:
        raise _fault(source, 1, 'project is missing, as in project = "shop"')
    frozen: dict[str, Any] = {
        key: tuple(each) if type(each) is list else each for key, each in values.items()
    }
    return Config(**frozen)


def _wrong_with(key: str, value: object) -> str | None:
    if key not in RULES:
        near = get_close_matches(key, RULES, 1)
        return f"{key} is not a key. " + (
            f"The nearest is {near[0]}" if near else f"They are {', '.join(RULES)}"
        )
    if (key, value) == ("land", "pull-request"):
        return 'this version cannot land through pull requests. Use land = "push"'
    allows, wanted = RULES[key]
    return None if allows(value) else f"{key} must be {wanted}"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _is_inside(value: Any) -> bool:
    parts = PurePosixPath(value).parts if _is_text(value) else ()
    return bool(parts) and not value.startswith("/") and not {"..", ".git"} & set(parts)


def _is_pattern(value: Any) -> bool:
    try:
        return _is_text(value) and GitIgnoreSpec.from_lines([value]) is not None
    except (ValueError, re.error):
        return False


def _each(allows: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(allows, value))


RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "project": (_is_text, "a name in quotes"),
    "base": (
        lambda value: _is_text(value) and not NO_BRANCH.search(value),
        "the name of a branch, in quotes",
    ),
    "remote": (lambda value: _is_text(value) and value[0] != "-", "a remote's name or address, in quotes"),
    "setup": (_is_text, "a command in quotes"),
    "verify": (_is_text, "a command in quotes"),
    "copy": (_each(_is_inside), 'a list of paths inside the repository, such as [".env"]'),
    "review": (_each(_is_pattern), 'a list of gitignore patterns, such as ["migrations/"]'),
    "land": (lambda value: value == "push", '"push"'),
    "timeout": (
        lambda value: type(value) in (int, float) and 0 < value <= LONGEST_TIMEOUT,
        f"a number of seconds, above 0 and at most {LONGEST_TIMEOUT}",
    ),
}


def _line_of(key: str, text: str) -> int:
    found = re.search(rf"""^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _fault(source: str, line: int, what: str) -> Refused:
    return refusal("invalid_argument", f"{source}, line {line}: {what}.", "Correct that line, and commit it.")


def _absolute(address: str, root: Path) -> str:
    """Git takes an address for a path unless a colon comes before its first slash."""
    return address if re.match(r"[^/]*:", address) else str((root / Path(address).expanduser()).resolve())
