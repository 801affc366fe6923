"""Finds the `temporal` program, installing it once into the user's cache unless a recent one is on PATH."""

import asyncio
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.board.basics.refusals import CannotStart

VERSION = "1.7.0"
# The server in that release. An older one lacks options that are used, or silently ignores those that guard it.
OLDEST_SERVER = (1, 31)


def find_or_install() -> Path:
    if (on_path := shutil.which("temporal")) and _is_recent(on_path):
        return Path(on_path)
    program = user_cache_path("claimboard", ensure_exists=True) / f"temporal-{VERSION}"
    with FileLock(f"{program}.lock"):
        if not program.exists():
            print(f"Installing Temporal {VERSION} into {program.parent} (once)...", file=sys.stderr)
            # In a process of its own, so that the installer's memory and threads do not stay with the server.
            subprocess.run([sys.executable, "-P", __file__, program], stdout=sys.stderr, check=False)
    if not program.exists():
        raise CannotStart(
            f"Temporal could not be downloaded. Put its `temporal` program, {VERSION} or later, on PATH "
            "(https://docs.temporal.io/cli), or set CLAIMBOARD_TEMPORAL_ADDRESS to a running server."
        )
    return program


def _is_recent(program: str) -> bool:
    """By its server's version, since some builds give their own as 0.0.0."""
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
        )
        if found := re.search(rb"Server (\d+)\.(\d+)", said, re.IGNORECASE):
            return (int(found[1]), int(found[2])) >= OLDEST_SERVER
    return False


async def _from_conda_forge(scratch: Path) -> Path:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"temporalio-cli=={VERSION}"],
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, scratch / "prefix", cache_dir=scratch / "packages", show_progress=True)
    return scratch / "prefix" / "bin" / "temporal"


async def _from_temporal(scratch: Path) -> Path:
    """The SDK downloads the program only as part of starting it."""
    from temporalio.testing import WorkflowEnvironment

    started = await WorkflowEnvironment.start_local(
        download_dest_dir=str(scratch), dev_server_download_version=f"v{VERSION}"
    )
    await started.shutdown()
    return max(scratch.iterdir(), key=lambda file: file.stat().st_size)


if __name__ == "__main__":
    _target = Path(sys.argv[1])
    _download = (
        _from_conda_forge if (sys.platform, platform.machine()) == ("linux", "x86_64") else _from_temporal
    )
    with tempfile.TemporaryDirectory(dir=_target.parent) as _scratch:
        asyncio.run(_download(Path(_scratch))).replace(_target)
    os._exit(0)  # rattler's threads can abort an interpreter that is shutting down.
