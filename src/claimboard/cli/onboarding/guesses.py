"""What `init` suggests, from what it sees in the repository."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from claimboard.cli.repository.git import Git

INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "install --frozen-lockfile"),
    "yarn.lock": ("yarn", "install"),
    "bun.lock": ("bun", "install --frozen-lockfile"),
    "package-lock.json": ("npm", "ci"),
}
NEED_NO_SETUP = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn test",
}


@dataclass(frozen=True)
class Commands:
    setup: str | None = None
    verify: str | None = None


def commands(root: Path) -> Commands:
    """A Makefile's target is the authors' own word on testing, but it may well count on a prepared tree."""
    guess = _python(root) or _node(root) or Commands()
    verify = guess.verify or next(
        (line for file, line in NEED_NO_SETUP.items() if (root / file).exists()), None
    )
    targets = re.findall(r"(?m)^(test|check)[ \t]*:(?!=)", _text(root / "Makefile"))
    if targets:
        verify = "make test" if "test" in targets else "make check"
    return Commands(guess.setup, verify)


def _python(root: Path) -> Commands | None:
    """Each tree gets an environment of its own. A shared one would import the code of the person's checkout."""
    if (root / "uv.lock").exists():
        return Commands("uv sync", "uv run pytest")
    if (root / "poetry.lock").exists():
        return Commands("poetry install", "poetry run pytest")
    wanted = [f"-r {name}" for name in ("requirements.txt", "requirements-dev.txt") if (root / name).exists()]
    if (root / "setup.py").exists() or re.search(r"(?m)^\[project\]", _text(root / "pyproject.toml")):
        wanted.append("-e .")
    if wanted:
        setup = f"python3 -m venv .venv && .venv/bin/pip install -q {' '.join(wanted)} pytest"
        return Commands(setup, ".venv/bin/python -m pytest")
    if tests := [*root.glob("test_*.py"), *root.glob("tests/test_*.py")]:
        is_unittest = all(file.parent == root and "TestCase" in _text(file) for file in tests)
        return Commands(None, f"python3 -m {'unittest' if is_unittest else 'pytest'}")
    return None


def _node(root: Path) -> Commands | None:
    with suppress(ValueError, LookupError, TypeError):
        if "no test specified" not in json.loads(_text(root / "package.json"))["scripts"]["test"]:
            found = (how for file, how in INSTALLS.items() if (root / file).exists())
            program, install = next(found, ("npm", "install --no-package-lock"))
            return Commands(f"{program} {install}", f"{program} run test")
    return None


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""


def remote(git: Git) -> str | None:
    names = git("remote").splitlines()
    return "origin" if "origin" in names else next(iter(names), None)


def base(git: Git, remote: str | None) -> str:
    """The remote's default branch, or else a usual name, or else the branch that is checked out."""
    if remote and (default := _points_at(git, f"refs/remotes/{remote}/HEAD")):
        return default.removeprefix(f"refs/remotes/{remote}/")
    usual = git("for-each-ref", "--format=%(refname)", "refs/heads/main", "refs/heads/master").split()
    current = _points_at(git, "HEAD")
    chosen = current if current in usual or not usual else usual[0]
    return chosen.removeprefix("refs/heads/") or "main"


def _points_at(git: Git, name: str) -> str:
    return git.run("symbolic-ref", "--quiet", name, allow=(0, 1, 128)).stdout.decode().strip()


def ignored_settings(git: Git) -> list[str]:
    """Files such as `.env`, which tests often need and a fresh tree lacks."""
    return git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ":(glob).env*")
