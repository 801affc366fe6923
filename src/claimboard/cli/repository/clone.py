"""The runner's own bare clone, and all its traffic with the remote.

The clone names no remote, so a working tree that is made from it has no address to push to.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from claimboard.cli.refusals import refusal
from claimboard.cli.repository.config import FILE, Checkout, Config, parse
from claimboard.cli.repository.git import LONGEST_SECONDS, Git, GitError, failure

FETCHED = "refs/remotes/origin/"
STALE_LOCK_SECONDS = 60
# The checkout's own settings that say how to reach its remote.
ACCESS = r"^(credential\.|http\.|url\.|ssh\.|lfs\.|filter\.lfs\.|core\.(sshcommand|askpass|gitproxy)$)"
# Whatever the person's settings, a push to their repository leaves the branches that they are on alone.
CAREFUL_RECEIVER = "git -c receive.denyCurrentBranch=refuse -c receive.denyDeleteCurrent=refuse receive-pack"
# If the person's repository is a partial clone, it first fetches the files that it lacks.
WILLING_SENDER = "GIT_NO_LAZY_FETCH=0 git upload-pack"


@dataclass(frozen=True)
class Pushed:
    refused: list[str]  # The branches that were not changed.
    words: str


class Clone:
    """Safe to share between threads, and between runners that are given the same folder."""

    def __init__(self, checkout: Checkout, folder: Path) -> None:
        self.checkout, self.folder = checkout, Path(folder).absolute()
        self.git = Git(self.folder)
        self._configs: dict[str, Config] = {}
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.locked():
            if not (made := self.folder / "made").exists():
                hashes = Git(checkout.root)("rev-parse", "--show-object-format")
                self.git("init", "--quiet", "--bare", "--template=", f"--object-format={hashes}")
                self.git("config", "gc.pruneExpire", "never")  # A working tree may need what no ref holds.
                self.git("config", "gc.cruftPacks", "true")
                made.touch()

    @contextmanager
    def locked(self, name: str = "fetch") -> Iterator[None]:
        with (self.folder / f"{name}.flock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def fetch_base(self) -> str:
        """The tip of base, as the remote has it now."""
        base = self.checkout.base
        with self.locked():
            self._fetch(self.checkout.address, f"+refs/heads/{base}:{FETCHED}{base}")
            return self.git("rev-parse", "--verify", f"{FETCHED}{base}^{{commit}}")

    def config_at(self, tip: str) -> Config:
        """Raises Refused if the file is missing there, or wrong."""
        if (config := self._configs.get(tip)) is None:
            base = self.checkout.base
            head, _, text = self.git("cat-file", "--batch", input=f"{tip}:{FILE}\n").partition("\n")
            if head.split()[1] != "blob":
                hint = f"Commit it to {base}" + (", and push that." if self.checkout.remote else ".")
                raise refusal("invalid_argument", f"There is no {FILE} on {base}.", hint)
            config = parse(text, f"{FILE} on {base}")
            self._configs = {tip: config}
        return config

    def fetch(self, commit: str, branch: str | None = None) -> str | None:
        """The commit's full hash, or None if it is neither on the remote nor in the checkout.

        `branch` is where to look first. A remote that cannot be reached raises GitError.
        """
        commit = commit.lower()
        if not re.fullmatch(r"[0-9a-f]{7,64}", commit):
            return None
        if found := self._whole(commit):
            return found
        for prefix in [branch, ""] if branch else [""]:
            self.fetch_branches(prefix)
            if found := self._whole(commit):
                return found
        with self.locked():
            if in_checkout := _commit_named(Git(self.checkout.root), commit):
                self._fetch(str(self.checkout.root), in_checkout)
                return self._whole(in_checkout)
            with suppress(
                GitError
            ):  # The remote has just answered, so this means that it has no such commit.
                self._fetch(self.checkout.address, commit)
        return self._whole(commit)

    def fetch_branches(self, prefix: str) -> dict[str, str]:
        """The tips of the remote's branches whose names begin so."""
        with self.locked():
            self._fetch(self.checkout.address, f"+refs/heads/{prefix}*:{FETCHED}{prefix}*")
            return {name: tip for name, tip in self.branches().items() if name.startswith(prefix)}

    def branches(self, *filters: str) -> dict[str, str]:
        """The remote's branches and their tips, as last fetched."""
        lines = self.git("for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", *filters, FETCHED)
        return {name: tip for name, _, tip in (line.partition(" ") for line in lines.split("\n") if line)}

    def has(self, *commits: str) -> bool:
        """Whether they are here with all that they need, which a fetch that was cut short may not have left."""
        walk = self.git.run("rev-list", "--quiet", "--objects", *commits, "--not", "--all", allow=(0, 128))
        return walk.returncode == 0

    def keep(self, commit: str, branch: str) -> str:
        """Puts the commit on the remote, never by force. Gives the branch's name, which is longer if it was taken."""
        if self._has_large_files(commit):  # Git leaves this to a hook.
            self.git("lfs", "push", "origin", commit, env=self.access)
        for name in (branch, f"{branch}-{commit[:8]}"):
            if not (pushed := self.push({name: commit})).refused:
                return name
        raise GitError(f"git push was refused: {pushed.words}")

    def push(
        self,
        commits: Mapping[str, str],
        expected: Mapping[str, str] | None = None,
        timeout: float = LONGEST_SECONDS,
    ) -> Pushed:
        """Sets each branch to its commit, or deletes it for "". One in `expected` must still be at that commit."""
        args = (
            *("push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"),
            *([] if self.checkout.remote else [f"--receive-pack={CAREFUL_RECEIVER}"]),
            *(f"--force-with-lease=refs/heads/{branch}:{old}" for branch, old in (expected or {}).items()),
            self.checkout.push_remote or self.checkout.address,
            *(f"{commit}:refs/heads/{branch}" for branch, commit in commits.items()),
        )
        ran = self.git.run(*args, env=self.access, allow=(0, 1), timeout=timeout)
        refused = re.findall(
            r"(?m)^!\t\S*:refs/heads/(\S+)\t(.*rejected\].*)", ran.stdout.decode(errors="replace")
        )
        if ran.returncode and not refused:
            raise failure(args, ran.stderr)
        words = [f"{branch}: {why}" for branch, why in refused] + [ran.stderr.decode(errors="replace")]
        return Pushed([branch for branch, _ in refused], "\n".join(words).strip())

    @cached_property
    def committer(self) -> dict[str, str]:
        """The environment that commits as the person does, if git knows them. Some forges demand that."""
        settings = _settings(Git(self.checkout.root), r"^user\.(name|email)$")
        pairs = (setting.removeprefix("user.").partition("\n") for setting in settings)
        return {f"GIT_COMMITTER_{key.upper()}": value for key, _, value in pairs if value}

    @cached_property
    def access(self) -> dict[str, str]:
        """The environment that gives git here what it has in the checkout, such as a deploy key."""
        theirs, ours = _settings(Git(self.checkout.root), ACCESS), _settings(self.git, ACCESS)
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env: dict[str, str] = {}
        for setting in (*self._for_large_files(), *(each for each in theirs if each not in ours)):
            key, has_value, value = setting.partition("\n")
            env |= {
                f"GIT_CONFIG_KEY_{count}": key,
                f"GIT_CONFIG_VALUE_{count}": value if has_value else "true",
            }
            count += 1
        return env | {"GIT_CONFIG_COUNT": str(count)}

    @cached_property
    def _knows_lfs(self) -> bool:
        return bool(_settings(Git(self.checkout.root), r"^filter\.lfs\."))

    def _for_large_files(self) -> list[str]:
        """Git LFS finds its server by a remote's name. Its files are kept once, with the checkout's own."""
        if not self._knows_lfs:
            return []
        checkout = self.checkout
        shared = Git(checkout.root)("rev-parse", "--path-format=absolute", "--git-common-dir")
        (store := Path(shared, "lfs")).mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (self.folder / "lfs").symlink_to(store)
        return [
            f"remote.origin.url\n{checkout.address}",
            f"remote.origin.pushurl\n{checkout.push_remote or checkout.address}",
            "lfs.allowincompletepush\ntrue",  # A version that a command committed and then replaced is not here.
        ]

    def _has_large_files(self, commit: str) -> bool:
        search = (
            "grep",
            "--quiet",
            "--fixed-strings",
            "filter=lfs",
            commit,
            "--",
            ":(glob)**/.gitattributes",
        )
        return bool(self.checkout.remote) and self._knows_lfs and self.git.holds(*search)

    def _fetch(self, address: str, *wanted: str) -> None:
        """The caller holds the lock."""
        options = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]
        if address == self.checkout.address:
            options.append("--update-shallow")  # If the source lacks old history, so must the clone.
        if address == self.checkout.address and not self.checkout.remote:
            options.append(f"--upload-pack={WILLING_SENDER}")
        try:
            self.git("fetch", *options, address, *wanted, env=self.access)
        except GitError:
            for lock in [*self.folder.glob("*.lock"), *self.folder.glob(f"{FETCHED}**/*.lock")]:
                with suppress(FileNotFoundError):
                    if time.time() - lock.stat().st_mtime > STALE_LOCK_SECONDS:
                        lock.unlink()  # A git that was killed left it, and it would fail every later fetch.
            raise

    def _whole(self, commit: str) -> str | None:
        found = _commit_named(self.git, commit)
        return found if found and self.has(found) else None


def _commit_named(git: Git, digits: str) -> str | None:
    """Never a branch or a tag that has these digits for its name."""
    found, kind, *_ = git("cat-file", "--batch-check", input=f"{digits}^{{commit}}\n").split()
    return found if kind == "commit" and found.startswith(digits) else None


def _settings(git: Git, pattern: str) -> list[str]:
    """Each is a key, a newline and a value."""
    return os.fsdecode(git.run("config", "-z", "--get-regexp", pattern, allow=(0, 1)).stdout).split("\0")[:-1]
