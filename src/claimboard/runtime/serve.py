"""`claimboard serve`: the API in this process, with the background process and Temporal as its children."""

import gc
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from claimboard.board.basics.settings import Settings
from claimboard.runtime import logs
from claimboard.runtime.children import Child
from claimboard.runtime.data_lock import lock_data_dir
from claimboard.runtime.listening import listen
from claimboard.runtime.temporal.embedded import EmbeddedTemporal, temporal_address
from claimboard.runtime.temporal.security import check_temporal_settings

if TYPE_CHECKING:
    from claimboard.runtime.http_server import Announce


def serve(settings: Settings, *, with_worker: bool, announce: "Announce | None" = None) -> None:
    """`announce` gives what is printed once the server listens, in place of the usual greeting."""
    logs.configure(settings)
    check_temporal_settings(settings)
    os.umask(0o077)
    gc.disable()  # What start-up loads lives for ever, so collections need not look at it, now or later.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, _exit_cleanly)
    with ExitStack() as running:
        if not (settings.database_url and settings.temporal_address):
            running.callback(lock_data_dir(settings).release)
        listener = running.enter_context(
            listen(settings.host, settings.port, "Pass another --port or --host.")
        )
        if not settings.temporal_address:
            temporal = EmbeddedTemporal(settings)
            # The UI stops after Temporal, whose end frees the pages that wait for its events.
            outliving = running.enter_context(ExitStack())
            running.enter_context(
                Child(f"Temporal (its log is {temporal.log_file})", temporal.start, stop_seconds=3)
            )
            settings = settings.model_copy(
                update={"temporal_ui_url": settings.temporal_ui_url or temporal.ui_url}
            )
            from claimboard.runtime.temporal import ui

            outliving.enter_context(ui.serving(temporal, settings))

        # Imported here so that Temporal starts up meanwhile, on another core.
        from claimboard.api.measuring import MeasuredBoard
        from claimboard.board.authentication import recovery
        from claimboard.board.storage.migrate import migrate

        board = running.enter_context(closing(MeasuredBoard(settings)))
        migrate(board.database)
        recovery.record_address(board)
        running.enter_context(
            Child("background", partial(_start_background, settings, with_worker), stop_seconds=8)
        )

        from claimboard.api.app import create_app
        from claimboard.runtime.diagnosis import Examiner
        from claimboard.runtime.http_server import HttpServer

        app = create_app(board, temporal_address(settings), Examiner(board).findings)
        server = HttpServer(app, announce)
        gc.freeze()
        gc.enable()
        server.run([listener])


def _exit_cleanly(*_: object) -> None:
    """Unwinds `serve`, which stops its children. A second signal must not cut that short."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    sys.exit(0)


def _start_background(settings: Settings, with_worker: bool) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [
            sys.executable,
            "-P",
            "-m",
            "claimboard.runtime.background",
            *([] if with_worker else ["--no-worker"]),
        ],
        env={"TOKIO_WORKER_THREADS": "1", **os.environ},  # The SDK's threads would mostly wake each other.
        stdin=subprocess.PIPE,
        bufsize=0,
        process_group=0,
    )
    assert process.stdin
    process.stdin.write(f"{settings.model_dump_json()}\n".encode())
    return process
