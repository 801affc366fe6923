"""A real `claimboard serve`, as a process."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil
from temporalio.client import Client as TemporalClient
from temporalio.contrib.pydantic import pydantic_data_converter

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.cli.client import Client
from claimboard.runtime.temporal.embedded import temporal_address
from tests.support.ports import free_port
from tests.support.templates import with_schema
from tests.support.waiting import eventually
from tests.support.workspace import Workspace

CLAIMBOARD = str(Path(sys.executable).with_name("claimboard"))


def environment(**settings):
    """This process's environment, with these settings in place of any that it has."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("CLAIMBOARD_")}
    given = {name: value for name, value in settings.items() if value is not None}
    return own | {f"CLAIMBOARD_{name.upper()}": str(value) for name, value in given.items()}


class Server:
    """`with Server(folder, lease_seconds=2) as server:`. The sweeper and the rate limit are off unless asked for.

    Its SQLite file has the schema already, unless this is to be a `first_start` or another program's.
    """

    def __init__(self, folder, *options, program=CLAIMBOARD, first_start=False, **settings):
        self._migrates = first_start or program != CLAIMBOARD
        self.folder, self._command = Path(folder), [program, "serve", *options]
        usual = {"data_dir": self.folder / "data", "port": free_port(), "temporal_port": free_port()}
        # The process gets none of this one's settings, so `self.board` must not follow them elsewhere.
        usual |= {"database_url": None, "temporal_address": None, "sweep_seconds": 0, "rate_per_minute": 0}
        self.overrides = usual | settings
        self.settings = Settings(**self.overrides)
        self.url = f"http://127.0.0.1:{self.settings.port}"
        self.log_file = self.folder / "server.log"
        self._clients, self._family = [], []

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self._migrates:
            with_schema(self.settings)
        self.http = httpx2.Client(base_url=self.url, timeout=30)
        self.start()
        self.board = Board(self.settings)  # For making tokens and looking at rows.
        return self

    def __exit__(self, *_):
        for client in (*self._clients, self.http, self.board):
            client.close()
        self.stop()
        for orphan in self._family:
            with suppress(psutil.Error):
                orphan.kill()

    @property
    def env(self):
        return environment(**self.overrides)

    @property
    def log(self):
        return self.log_file.read_text()

    def start(self):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self.env, cwd=self.folder, stdout=log, stderr=log
            )
        try:
            eventually(self.readiness)
        except BaseException:
            self.stop()
            raise

    def readiness(self):
        """What /readyz says; nothing until the server is ready."""
        assert self.process.poll() is None, self.log
        with suppress(httpx2.TransportError):
            response = self.http.get("/readyz")
            return response.json() if response.is_success else {}
        return {}

    def caught_up(self):
        """Waits until Temporal has been told everything."""
        eventually(lambda: self.readiness().items() >= {"temporal": "up", "outboxPending": 0}.items())

    def stop(self, how=signal.SIGINT):
        if self.process.poll() is None:
            self._family += psutil.Process(self.process.pid).children(recursive=True)
            self.process.send_signal(how)
        return self.process.wait(60)

    def child(self, word):
        """The server's child whose command has this text: `start-dev` is Temporal, `runtime.background` the rest."""

        def find():
            with suppress(psutil.Error):
                children = psutil.Process(self.process.pid).children()
                return next((child for child in children if word in " ".join(child.cmdline())), None)

        return eventually(find)

    def workspace(self, name=None):
        """A fresh workspace whose members call over REST."""

        def connect(token):
            self._clients.append(Client(self.url, token))
            return self._clients[-1].call

        return Workspace(self.board, connect, name)

    def temporal(self, use):
        """Runs `await use(client)` against this server's Temporal."""

        async def run():
            address = temporal_address(self.settings)
            return await use(await TemporalClient.connect(address, data_converter=pydantic_data_converter))

        eventually(lambda: self.readiness().get("temporal") == "up")
        return asyncio.run(run())
