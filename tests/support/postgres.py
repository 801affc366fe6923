"""A real PostgreSQL of the tests' own: the system's, or else conda-forge's, installed once into the cache."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import psycopg
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.conda import conda_install
from tests.support.ports import free_port
from tests.support.templates import migrate_at

# PostgreSQL refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None
PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = session
log_connections = 0
log_disconnections = 0
"""


def programs():
    on_path = shutil.which("pg_ctl")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if found:
        return found[-1].parent
    # Root's cache is closed to the user that runs the server.
    cache = Path(tempfile.gettempdir()) / "claimboard-tests" if USER else user_cache_path("claimboard")
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "postgresql.lock"):
        if not (cache / "postgresql/bin/pg_ctl").exists():
            conda_install("postgresql", cache / "postgresql")
    return cache / "postgresql/bin"


class Postgres:
    """`durable=False` skips fsync, which only a power cut could tell."""

    def __init__(self, durable=False):
        self.programs = programs()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="claimboard-postgres-"))
        fsync = "on" if durable else "off"
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_connections=200 -c fsync={fsync}"

    def __enter__(self):
        if USER:
            shutil.chown(self.folder, USER)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", self._options)

    def stop(self):
        """As a crash would: with no checkpoint and no goodbye."""
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def new_database(self, migrated=False):
        """An empty one, or one with this release's schema and no rows."""
        name, server = f"board_{uuid.uuid4().hex[:12]}", f"postgresql://postgres@127.0.0.1:{self.port}"
        template = self._migrated if migrated else "template1"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{server}/{name}"

    @cached_property
    def _migrated(self):
        migrate_at(url := self.new_database())
        return url.rpartition("/")[2]

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments, "-D", self.folder / "data"]
        done = subprocess.run(command, user=USER, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def pgbouncer(postgres):
    """The system's PgBouncer in session mode, with its other defaults. Gives a maker of empty databases behind it."""
    program, port = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), free_port()
    if program is None:
        report = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        report("There is no PgBouncer to test through. Install the system's package `pgbouncer`.")
    settings = postgres.folder / f"pgbouncer-{port}.ini"
    settings.write_text(PGBOUNCER.format(server=postgres.port, port=port))
    settings.chmod(0o644)
    with subprocess.Popen([program, settings], user=USER, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("listening on" in line for line in process.stderr)
            yield lambda: postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()
