"""How `temporal server start-dev` is run. Its work for each claim is the largest cost of a cycle, so it is tuned."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import IO

from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.board.basics.refusals import CannotStart
from claimboard.workflows.messages import KEYWORDS

LOOPBACK = "127.0.0.1"
# Its file can be rebuilt from the board's, so it may trade the last moment's durability for speed.
PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "temp_store=MEMORY")
DYNAMIC_CONFIG = (
    # By default it reads the search attributes from its database several times for each workflow.
    "system.forceSearchAttributesCacheRefreshOnRead=false",
    # A lease is then armed in the reply to its workflow task, with no trip through the task queue.
    "system.enableActivityEagerExecution=true",
    # By default it caches 128,000 workflows, and with thousands open it would do little but collect garbage.
    "history.hostLevelCacheMaxSize=1000",
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
)
GO_TUNING = {"GOGC": "400", "GOMEMLIMIT": "200MiB"}
# Agents wait for the API and never for Temporal, so it gives way, and takes half the cores at most.
NICENESS = 5
CORES = min(((os.cpu_count() or 1) + 1) // 2, 4)
# Each workflow would be written twice into nearly sixty indexes, mostly of attributes that are never set.
# A search by another attribute still works, by scanning.
INDEXES_KEPT = {"by_workflow_id", "by_status", *(f"by_keyword_{number:02}" for number in range(1, 11))}


def start(program: Path, file: Path, port: int, output: IO[bytes], *options: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [
            *(str(program), "server", "start-dev", "--disable-config-env", "--disable-config-file", *options),
            *("--ip", LOOPBACK, "--port", str(port), "--db-filename", str(file), "--log-level", "error"),
            *(f"--sqlite-pragma={pragma}" for pragma in PRAGMAS),
            *(f"--dynamic-config-value={value}" for value in DYNAMIC_CONFIG),
            *(f"--search-attribute={name}=Keyword" for name in KEYWORDS),
        ],
        env={**GO_TUNING, "GOMAXPROCS": str(CORES), **os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"},
        preexec_fn=lambda: os.nice(NICENESS),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        process_group=0,  # Ctrl-C goes to `serve` alone, which stops its children in order.
    )


def database_file(program: Path, data_dir: Path, free_port: int) -> Path:
    """It has no schema upgrades, so each program gets a file of its own. The sweeper refills a new one."""
    file = data_dir / f"temporal-{program.stat().st_size:x}.db"
    if not file.exists():
        for earlier in data_dir.glob("temporal-*.db*"):
            earlier.unlink()
        empty = user_cache_path("claimboard", ensure_exists=True) / f"empty-{file.name}"
        with FileLock(f"{empty}.lock"):
            if not empty.exists():
                _make_empty(program, empty, free_port)
        Path(shutil.copyfile(empty, f"{file}.new")).replace(file)  # It would never start on half a file.
    return file


def _make_empty(program: Path, target: Path, port: int) -> None:
    """Only the server can write its schema, and it does so before it listens."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, tempfile.TemporaryFile() as output:
        file = Path(scratch) / target.name
        with start(program, file, port, output, "--headless") as process:
            try:
                while not _is_listening(port):
                    if process.poll() is not None:
                        output.seek(0)
                        raise CannotStart(
                            f"{program} did not start: {output.read().decode(errors='replace')[-500:]}"
                        )
                    time.sleep(0.02)
            finally:
                process.kill()
        with closing(sqlite3.connect(file)) as database:
            indexes = (
                "SELECT name FROM sqlite_master WHERE tbl_name = 'executions_visibility' AND name LIKE 'by_%'"
            )
            for name in {name for (name,) in database.execute(indexes)} - INDEXES_KEPT:
                database.execute(f"DROP INDEX {name}")
        file.replace(target)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
