"""Other people's programs: installed from npm outside the repository, and run with no way out of the machine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import platformdirs

from claimboard.runtime.temporal import binary
from tests.support import postgres
from tests.support.conda import conda_install

CACHE = platformdirs.user_cache_path("claimboard-dev")
NODE_BIN = CACHE / "node" / "bin"


def npm_install(folder: Path, versions: dict[str, str]) -> None:
    """Install exactly these versions under `folder`, once, running none of their install scripts."""
    if not (NODE_BIN / "npm").exists():
        conda_install("nodejs 24.*", NODE_BIN.parent)  # Paperclip and the Inspector need a recent one.
    installed = folder / "installed.json"
    if installed.exists() and json.loads(installed.read_text()) == versions:
        return
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(json.dumps({"private": True, "dependencies": versions}))
    subprocess.run(
        ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"],
        cwd=folder,
        env=os.environ | {"PATH": f"{NODE_BIN}:{os.environ['PATH']}"},
        check=True,
    )
    installed.write_text(json.dumps(versions))


def clean_environment(home: Path) -> dict[str, str]:
    """An environment with none of the user's accounts, keys or settings, and cloud look-ups off."""
    return {
        "HOME": str(home),
        "PATH": f"{NODE_BIN}:/usr/bin:/bin",
        "DO_NOT_TRACK": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "METADATA_SERVER_DETECTION": "none",
    }


def only_loopback() -> bool:
    """Whether this process can reach nothing but its own loopback interface."""
    interfaces = Path("/proc/self/net/dev").read_text().splitlines()[2:]
    return [line.split(":")[0].strip() for line in interfaces] == ["lo"]


def keep_to_loopback() -> None:
    """Start this program again, unless that is already done, in a network namespace with only loopback."""
    if only_loopback():
        return
    binary.find_or_install()  # Nothing can be downloaded afterwards.
    postgres.programs()
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    bring_up = ["sh", "-c", 'PATH="$PATH:/sbin" ip link set lo up && exec "$@"', "sh"]
    os.execvp("unshare", ["unshare", "--net", *as_user, *bring_up, sys.executable, *sys.orig_argv[1:]])
