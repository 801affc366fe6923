"""What a process in a working tree is kept from: Claimboard's own files, the other trees and the person's checkout."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from claimboard.cli.files import config_dir, own_folders, state_dir
from claimboard.cli.repository.git import Git
from claimboard.cli.repository.trees import Tree, git_home, global_settings
from claimboard.cli.runner.process import Where

# The keeper is the namespace's first process. It ends CMD gently when the runner dies, and nothing outlives it.
WALLS = ("--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc")
# These say where code is found, or installed. Pointing into the checkout, they would test that and not the tree.
SEARCHED = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
# `git rev-parse --local-env-vars`, without those that only carry settings.
NAME_A_REPOSITORY = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_GRAFT_FILE"),
    *("GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "OLDPWD"),
}


def where(tree: Tree) -> Where:
    if not (program := shutil.which("bwrap")) or _fault(program):
        return Where(tree.path)
    state_dir()  # A folder that is made later could not be hidden.
    config_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    hidden = [*own_folders(), tree.home.parent]
    read_only = [tree.clone.folder, git_home(), *global_settings(), *_checkout(tree)]
    if (link := tree.clone.checkout.root / ".git").is_file():  # Its repository is kept elsewhere.
        read_only.append(Path(Git(link.parent)("rev-parse", "--path-format=absolute", "--git-common-dir")))
    mounts = {path.resolve(): "--ro-bind" for path in read_only if path.is_dir() or path.is_file()}
    mounts |= {path.resolve(): "--tmpfs" for path in hidden if path.is_dir()}
    mounts[tree.room] = "--bind"
    command = [program, *WALLS]
    for path, how in sorted(mounts.items()):  # A folder comes before what is in it.
        command += [how, str(path)] if how == "--tmpfs" else [how, str(path), str(path)]
    return Where(tree.path, [*command, "--chdir", "/", "--"])


def warning() -> str | None:
    """What to tell people, if there is no sandbox here."""
    fault = _fault(program) if (program := shutil.which("bwrap")) else "bubblewrap is not installed"
    return fault and (
        f"There is no sandbox ({fault}), so commands can read the runner's token, your login and the server's "
        "data, and can write to your checkout."
    )


def environment(tree: Tree, given: dict[str, str]) -> dict[str, str]:
    """With all that leads to the checkout leading to the tree instead."""
    moved = {name: value for name, value in given.items() if name not in NAME_A_REPOSITORY}
    for name in moved.keys() & SEARCHED:
        moved[name] = os.pathsep.join(_moved(tree, each) for each in given[name].split(os.pathsep))
    if (own := shutil.which("claimboard")) and not shutil.which("claimboard", path=moved.get("PATH")):
        (link := tree.room / ".bin/claimboard").parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(own)
        moved["PATH"] += f"{os.pathsep}{link.parent}"
    return moved | {
        "PWD": str(tree.path),
        "CLAIMBOARD_SLOT": str(tree.slot),
        "GIT_CONFIG_GLOBAL": str(tree.settings),
        "GIT_CEILING_DIRECTORIES": str(tree.room),
    }


def _moved(tree: Tree, entry: str) -> str:
    path = Path(os.path.realpath(entry))
    for root in _checkout(tree):
        if entry.startswith("/") and path.is_relative_to(root):
            return str(tree.path / path.relative_to(root))
    return entry


def _checkout(tree: Tree) -> list[Path]:
    """Nothing, if it holds the person's whole home, in which programs are installed and keep their files."""
    root = tree.clone.checkout.root
    return [] if Path.home().resolve().is_relative_to(root) else [root]


@cache
def _fault(program: str) -> str | None:
    tried = subprocess.run(
        [program, *WALLS, sys.executable, "-Sc", ""], capture_output=True, errors="replace"
    )
    return f"bubblewrap fails: {tried.stderr.strip()}" if tried.returncode else None
