"""The topology of docker-compose.yml, as processes: PostgreSQL, a Temporal server, API processes and workers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx2

from claimboard.board.basics.settings import Settings
from claimboard.runtime.temporal import binary
from claimboard.runtime.temporal.embedded import EmbeddedTemporal
from tests.support import ROOT
from tests.support.ports import free_port
from tests.support.server import Server, environment
from tests.support.waiting import eventually


class Temporal:
    """A Temporal server that Claimboard neither starts nor watches."""

    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.address = f"127.0.0.1:{port}"
        folder.mkdir(parents=True)
        self._server = EmbeddedTemporal(Settings(data_dir=folder, temporal_port=port))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = self._server.start()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def command(self, *arguments):
        command = [binary.find_or_install(), *arguments, "--address", self.address]
        return subprocess.run(command, capture_output=True, text=True)


class Worker:
    """`python worker.py`. Entering starts it, and does not wait for it."""

    def __init__(self, folder, **settings):
        self.port = free_port()
        self.log_file = folder / f"worker-{self.port}.log"
        self._env = environment(**settings, data_dir=folder / "unused", worker_port=self.port)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log_file.open("ab") as log:
            command = [sys.executable, ROOT / "worker.py"]
            self.process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def health(self):
        """What /readyz says, with its `status`; nothing until the worker answers."""
        assert self.process.poll() is None, self.log_file.read_text()
        with suppress(httpx2.TransportError):
            # There is no TLS here, and loading the certificates for each try would take most of a core.
            response = httpx2.get(f"http://127.0.0.1:{self.port}/readyz", timeout=30, verify=False)
            return response.json() | {"status": response.status_code}
        return {}

    def ready(self):
        eventually(lambda: self.health().get("status") == 200)
        return self


class Cluster:
    """Everything starts at once, on an empty database. As in docker-compose.yml, an API process has no worker."""

    def __init__(self, folder, postgres, apis=2, workers=2, **settings):
        self.folder, self.postgres = folder, postgres
        self.temporal = Temporal(folder / "temporal")
        self.settings = settings | {
            "database_url": postgres.new_database(),
            "temporal_address": self.temporal.address,
        }
        self.apis = [
            Server(folder / f"api-{number}", "--no-worker", **self.settings) for number in range(apis)
        ]
        self.workers = [self.worker() for _ in range(workers)]

    def __enter__(self):
        with ExitStack() as running:
            with ThreadPoolExecutor() as together:
                list(together.map(running.enter_context, [self.temporal, *self.workers, *self.apis]))
            for worker in self.workers:
                worker.ready()
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def worker(self, **settings):
        return Worker(self.folder, **self.settings | settings)
