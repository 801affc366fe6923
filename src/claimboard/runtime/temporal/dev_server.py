"""How `temporal server start-dev` is run. Its work for each claim is the largest cost of a cycle, so it is tuned."""

import os
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.board.basics.refusals import CannotStart
from claimboard.runtime.temporal import ports
from claimboard.runtime.temporal.ports import LOOPBACK
from claimboard.workflows.messages import KEYWORDS

# No page can make a browser send this as the Host. Only ui.py does.
API_HOST = f"{secrets.token_hex(16)}.invalid"
# Its file can be rebuilt from the board's, so it may trade the last moment's durability for speed.
PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "temp_store=MEMORY")
DYNAMIC_CONFIG = (
    f'frontend.httpAllowedHosts=["{API_HOST}"]',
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


def start(program: Path, port: int, output: IO[bytes], *options: str) -> subprocess.Popen[bytes]:
    """Its HTTP API answers only to API_HOST. Its metrics can be neither guarded nor turned off, so they are hidden."""
    with ports.out_of_browsers_reach() as metrics:
        return subprocess.Popen(
            [
                *(
                    str(program),
                    "server",
                    "start-dev",
                    "--disable-config-env",
                    "--disable-config-file",
                    *options,
                ),
                *("--ip", LOOPBACK, "--port", str(port), "--log-level", "error"),
                *("--metrics-port", str(metrics.getsockname()[1])),
                *(f"--dynamic-config-value={value}" for value in DYNAMIC_CONFIG),
                *(f"--search-attribute={name}=Keyword" for name in KEYWORDS),
            ],
            env={**GO_TUNING, "GOMAXPROCS": str(CORES), **os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"},
            preexec_fn=lambda: os.nice(NICENESS),
            pass_fds=[metrics.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,  # Ctrl-C goes to `serve` alone, which stops its children in order.
        )


def on_file(file: Path) -> list[str]:
    """The options of a server that holds data. It never has the UI, which ui.py serves in its place."""
    return ["--headless", "--db-filename", str(file), *(f"--sqlite-pragma={pragma}" for pragma in PRAGMAS)]


@contextmanager
def for_a_moment(program: Path, port: int, *options: str, opens: int) -> Iterator[None]:
    """Runs the block once the server listens on the port `opens`, and then kills it."""
    with tempfile.TemporaryFile() as output, start(program, port, output, *options) as process:
        try:
            while not ports.is_listening(opens):
                if process.poll() is not None:
                    output.seek(0)
                    raise CannotStart(
                        f"{program} did not start: {output.read().decode(errors='replace')[-500:]}"
                    )
                time.sleep(0.02)
            yield
        finally:
            process.kill()


def name_of(program: Path) -> str:
    """Tells one build from another."""
    return f"temporal-{program.stat().st_size:x}"


def database_file(program: Path, data_dir: Path, free_port: int) -> Path:
    """It has no schema upgrades, so each program gets a file of its own. The sweeper refills a new one."""
    file = data_dir / f"{name_of(program)}.db"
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
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        file = Path(scratch) / target.name
        with for_a_moment(program, port, *on_file(file), opens=port):
            pass
        with closing(sqlite3.connect(file)) as database:
            indexes = (
                "SELECT name FROM sqlite_master WHERE tbl_name = 'executions_visibility' AND name LIKE 'by_%'"
            )
            for name in {name for (name,) in database.execute(indexes)} - INDEXES_KEPT:
                database.execute(f"DROP INDEX {name}")
        file.replace(target)
