"""Real git repositories: a person's checkout, by itself or with a bare remote."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import tomlkit

from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import find_checkout

PERSON = {
    "GIT_AUTHOR_NAME": "Pat",
    "GIT_AUTHOR_EMAIL": "pat@example.com",
    "GIT_COMMITTER_NAME": "Pat",
    "GIT_COMMITTER_EMAIL": "pat@example.com",
    "GIT_CONFIG_GLOBAL": os.devnull,
}


def git(folder, *args, input=None):
    """Git as a person runs it. Gives what it printed."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | PERSON
    ran = subprocess.run(
        ["git", "-C", folder, *args], input=input, env=env, capture_output=True, errors="surrogateescape"
    )
    assert ran.returncode == 0, ran.stderr + ran.stdout
    return ran.stdout.removesuffix("\n")


def write(folder, files):
    """Each path gets its text or bytes. None removes it."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(os.fsencode(content))


def commit(folder, files, message="Edit"):
    """Commits these files alone, and gives the hash."""
    write(folder, files)
    if files:
        git(folder, "--literal-pathspecs", "add", "--force", "--", *files)
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def toml(project="shop", **keys):
    return tomlkit.dumps({"project": project, **keys})


class Repository:
    """`root` is the person's checkout, on main. `origin` is where base lives: the bare remote, or `root` again.

    Further keywords are the keys of claimboard.toml.
    """

    def __init__(self, folder, files=None, *, remote=False, project="shop", **keys):
        self.folder, self.project = Path(folder).resolve(), project
        self.base = keys.get("base", "main")
        self.root = self.origin = self.folder / "checkout"
        self.keys = {"project": project, **({"remote": "origin"} if remote else {}), **keys}
        self.root.mkdir(parents=True)
        git(self.root, "init", "--quiet", "--template=", "--initial-branch", self.base)
        files = {"README.md": "A shop.\n"} if files is None else files
        self.first = commit(self.root, {"claimboard.toml": toml(**self.keys), **files}, "Begin")
        if remote:
            self.origin = self.folder / "remote.git"
            git(self.folder, "clone", "--quiet", "--bare", "--template=", self.root, self.origin)
            git(self.root, "remote", "add", "origin", self.origin)

    def git(self, *args, **options):
        """Runs where base lives."""
        return git(self.origin, *args, **options)

    def tip(self, branch=None):
        return self.git("rev-parse", f"refs/heads/{branch or self.base}")

    def read(self, path, at=None):
        """A file's text on base, or at a branch or commit, without its last newline."""
        return self.git("show", f"{at or self.base}:{path}")

    def files(self, at=None):
        return self.git("ls-tree", "-rz", "--name-only", at or self.base).split("\0")[:-1]

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def push(self, files, message="Edit from outside"):
        """Somebody else's commit on base."""
        if self.origin == self.root:
            return commit(self.root, files, message)
        return self.branch(self.base, files, message=message)

    def configure(self, **keys):
        """Changes keys of claimboard.toml on base."""
        self.keys |= keys
        return self.push({"claimboard.toml": toml(**self.keys)}, "Configure")

    def branch(self, name, files, start=None, message="Work"):
        """A commit on top of `start`, or of base, that becomes the tip of that branch where base lives."""
        scratch = self.folder / "scratch"
        start = start or self.base
        if not scratch.exists():
            self.git("worktree", "add", "--quiet", "--detach", scratch, start)
        git(scratch, "checkout", "--quiet", "--detach", start)
        made = commit(scratch, files, message)
        self.git("update-ref", f"refs/heads/{name}", made)
        return made

    def another_checkout(self, name="elsewhere"):
        """As on another machine, which shares nothing but the remote."""
        git(self.folder, "clone", "--quiet", "--template=", self.origin, name)
        return self.folder / name

    def clone(self, name="clone", root=None):
        """A runner's own clone."""
        return Clone(find_checkout(root or self.root), self.folder / name)
