"""Finds the `temporal` program, installing it once into the user's cache if it is not on PATH."""

import asyncio
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.board.basics.refusals import CannotStart

VERSION = "1.7.0"


def find_or_install() -> Path:
    if on_path := shutil.which("temporal"):
        return Path(on_path)
    program = user_cache_path("claimboard", ensure_exists=True) / f"temporal-{VERSION}"
    with FileLock(f"{program}.lock"):
        if not program.exists():
            print(f"Installing Temporal {VERSION} into {program.parent} (once)...", file=sys.stderr)
            # In a process of its own, so that the installer's memory and threads do not stay with the server.
            subprocess.run([sys.executable, "-P", __file__, program], stdout=sys.stderr, check=False)
    if not program.exists():
        raise CannotStart(
            "Temporal could not be downloaded. Put its `temporal` program on PATH "
            "(https://docs.temporal.io/cli), or set CLAIMBOARD_TEMPORAL_ADDRESS to a running server."
        )
    return program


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
