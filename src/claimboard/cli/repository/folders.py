"""The files of a working tree or a submodule.

Each has a `.git` for the commands that run there, which is made anew for every turn. The runner never runs git with
that one. It uses its clone and an index of its own, so no hook, setting, ref or exclude of a command's reaches it.
"""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.git import Git, GitError

# Names that mean `.git` on some file system, and so cannot be committed.
RESERVED = re.compile(r"(?i)(\.git|git~1)[ .]*(:.*)?")
# Whatever the person's settings, git looks at every file, and keeps its index in one piece.
THOROUGH = (
    *("core.sparseCheckout=false", "core.splitIndex=false", "core.untrackedCache=false"),
    *("core.ignoreStat=false", "core.safecrlf=false", "submodule.recurse=false"),
)


class Folder:
    def __init__(self, clone: Clone, path: Path, index: Path, lock: int) -> None:
        """Every process that works here holds `lock`, so a killed runner's successor can wait for them."""
        self.clone, self.path, self.index, self.lock = clone, path, index, lock
        own = {"GIT_DIR": str(clone.folder), "GIT_WORK_TREE": str(path), "GIT_INDEX_FILE": str(index)}
        settings = " ".join(f"'{setting}'" for setting in THOROUGH)
        self.git = Git(path, clone.access | own | {"GIT_CONFIG_PARAMETERS": settings}, [lock])

    def reset(self, commit: str) -> None:
        """Afterwards it holds exactly this commit, and what that commit ignores."""
        try:
            self._reset(commit)
        except (GitError, OSError):  # What the last command left is beyond git, but it is not needed.
            remove(self.path)
            self._reset(commit)

    def _reset(self, commit: str) -> None:
        if not is_folder(self.path):
            remove(self.path)
            remove(self.index)
            self.path.mkdir(parents=True)
        remove(self.path / ".git")
        for repository in self.tidy():
            remove(self.path / repository / ".git")
        self._forget_bytecode(commit)
        self.git("read-tree", "--reset", "-u", commit)
        self.git("clean", "-ffdq")

    def _forget_bytecode(self, commit: str) -> None:
        """Python takes a file for unchanged if it has the same size, and was written in the same second."""
        for name in self.git.fields("diff-index", "--cached", "--name-only", "-z", commit, "--", "*.py"):
            if is_folder(cache := (self.path / name).with_name("__pycache__")) and self.holds(cache):
                remove(cache)

    def holds(self, path: Path) -> bool:
        """False if a link leads out of this folder on the way."""
        return Path(os.path.realpath(path)).is_relative_to(self.path)

    def tidy(self, skipping: Collection[str] = ()) -> list[str]:
        """Lets git read and replace all that is not ignored. Gives the folders in here that have a `.git`."""
        _open_up(self.path)
        remove(self.index.with_name(f"{self.index.name}.lock"))
        ignored = self.git.fields("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
        passed_over = {".git", *skipping, *(name.rstrip("/") for name in ignored)}
        repositories, waiting = [], [""]
        while waiting:
            folder = waiting.pop()
            with os.scandir(self.path / folder) as listing:
                entries = list(listing)
            for entry in entries:
                name = f"{folder}{entry.name}"
                if name in passed_over:
                    continue
                if entry.name == ".git":
                    repositories.append(folder.rstrip("/"))
                elif RESERVED.fullmatch(entry.name):
                    (self.path / name).rename(self.path / folder / f"_{entry.name}")
                    waiting.append(folder)
                elif stat.S_ISDIR(mode := _open_up(entry)):
                    waiting.append(f"{name}/")
                elif not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                    (self.path / name).unlink()  # A pipe or a socket holds nothing.
        return list(dict.fromkeys(repositories))

    def add_all(self, but: Iterable[str] = ()) -> None:
        """Git would run inside a submodule to see whether it has changed, so those must be left out."""
        paths = [".", *(f":(exclude,literal){path}" for path in but)]
        self.git("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", input="\0".join(paths))

    def make_repository(self, commit: str, branch: str | None, refs: Mapping[str, str]) -> None:
        """Borrows the clone's objects. HEAD is on `branch`, or detached."""
        own = self.path / ".git"
        init(self.path, commit)
        borrow(own, self.clone, [])
        shutil.copy2(self.index, own / "index")
        refs = {**refs, **({f"refs/heads/{branch}": commit} if branch else {})}
        (own / "packed-refs").write_bytes(os.fsencode("".join(f"{at} {name}\n" for name, at in refs.items())))
        (own / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n" if branch else f"{commit}\n"))


def init(folder: Path, like: str, *options: str) -> None:
    """A repository whose refs are files, for hashes like this one."""
    hashes = "sha1" if len(like) == 40 else "sha256"
    plain = {"GIT_DEFAULT_REF_FORMAT": "files"}
    Git(folder)("init", "--quiet", "--template=", f"--object-format={hashes}", *options, env=plain)


def borrow(repository: Path, clone: Clone, more: Iterable[Path]) -> None:
    """Lets a new repository read the clone's objects, and those in `more`."""
    sources = [clone.folder / "objects", *more]
    (repository / "objects/info").mkdir(parents=True, exist_ok=True)
    (repository / "objects/info/alternates").write_bytes(b"".join(bytes(each) + b"\n" for each in sources))
    if (shallow := clone.folder / "shallow").exists():
        shutil.copy(shallow, repository)


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not path.is_symlink()  # noqa: PTH112  It never raises.


def let_in(*folders: Path) -> None:
    """Gives the owner back the use of those that are there."""
    for folder in filter(is_folder, folders):
        _open_up(folder)


def open_all(path: Path) -> None:
    """Gives the owner back the use of every folder in there."""
    if stat.S_ISDIR(_open_up(path)):
        for parent, folders, _ in os.walk(path):
            for name in folders:
                _open_up(Path(parent, name))


def remove(path: Path) -> None:
    """Whatever it is, and also if it is read-only. No link is followed."""
    if is_folder(path):
        open_all(path)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _open_up(path: "Path | os.DirEntry[str]") -> int:
    mode = os.lstat(path).st_mode
    wanted = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR | stat.S_IWUSR
    if mode & wanted != wanted and not stat.S_ISLNK(mode):
        Path(path).chmod(mode | wanted)
    return mode
