"""The Temporal server that `claimboard serve` runs for itself. It has no sign-in, so it stays on loopback."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings
from claimboard.runtime.temporal import binary, dev_server, ports
from claimboard.runtime.temporal.ports import LOOPBACK

USUAL_PORT = 7233
UI_OFFSET = 1000
SPARE_PORTS = range(17_233, 18_233)  # Below those that the system hands out to clients.


class Record(BaseModel):
    """Left in the data directory, for workers to find the server and for the next start to find an orphan."""

    port: int
    pid: int
    started_at: float

    @staticmethod
    def path(settings: Settings) -> Path:
        return settings.data_dir / "temporal.json"

    @classmethod
    def load(cls, settings: Settings) -> "Record | None":
        with suppress(OSError, ValueError):
            return cls.model_validate_json(cls.path(settings).read_bytes())
        return None


def temporal_address(settings: Settings) -> str:
    if settings.temporal_address:
        return settings.temporal_address
    record = Record.load(settings)
    return f"{LOOPBACK}:{settings.temporal_port or (record.port if record else USUAL_PORT)}"


class EmbeddedTemporal:
    """The caller must hold the data directory's lock."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.program = binary.find_or_install()
        last = Record.load(settings)
        if last:
            _end_orphan(last)
        self.port = _choose_port(settings.temporal_port, last.port if last else USUAL_PORT)
        self.ui_port = self.port + UI_OFFSET
        self.ui_url = f"http://{LOOPBACK}:{self.ui_port}"
        self.http_port = 0  # Chosen anew at each start.
        self.log_file = settings.data_dir / "temporal.log"

    def start(self) -> subprocess.Popen[bytes]:
        settings = self._settings
        file = dev_server.database_file(self.program, settings.data_dir, self.port)
        self.http_port = ports.any_free()
        options = "--namespace", settings.temporal_namespace, "--http-port", str(self.http_port)
        with self.log_file.open("wb") as output:
            process = dev_server.start(self.program, self.port, output, *dev_server.on_file(file), *options)
        record = Record(port=self.port, pid=process.pid, started_at=psutil.Process(process.pid).create_time())
        with suppress(OSError):  # On a full disk the last record stays, and restarts must go on.
            draft = Record.path(settings).with_suffix(".new")
            draft.write_text(record.model_dump_json())
            draft.replace(Record.path(settings))
        return process


def _end_orphan(record: Record) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(record.pid)
        if abs(process.create_time() - record.started_at) < 2 and "start-dev" in process.cmdline():
            process.kill()
            process.wait(5)


def _choose_port(required: int | None, preferred: int) -> int:
    """The last port is preferred, so that links and workers outlive a restart."""
    spare = [SPARE_PORTS[(os.getpid() * 7 + step) % len(SPARE_PORTS)] for step in range(100)]
    for port in [required] if required else [preferred, *spare]:
        if ports.is_free(port) and ports.is_free(port + UI_OFFSET):
            return port
    port = required or preferred
    raise CannotStart(
        f"Port {port} or {port + UI_OFFSET}, for Temporal and its UI, is in use. "
        "Set CLAIMBOARD_TEMPORAL_PORT to another, or CLAIMBOARD_TEMPORAL_ADDRESS to use a running Temporal."
    )
