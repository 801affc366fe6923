"""Wakes those who wait on a topic when a transaction commits, in this process or in another.

A wake-up carries nothing and may be spurious: listen first, then read the database, then wait.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from claimboard.board.storage.database import Database
from claimboard.board.storage.sql import Sql

CHANNEL = "claimboard"
RECONNECT_SECONDS = 1


class Wakeups:
    """Between processes, PostgreSQL has LISTEN and NOTIFY; SQLite gets a named pipe beside its file."""

    def __init__(self, database: Database) -> None:
        self.closed = False
        self._database = database
        self._pipe = Path(f"{database.file}-wake") if database.file else None
        self._listeners: dict[str, set[asyncio.Event]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    @contextmanager
    def listen(self, topic: str, woken: asyncio.Event | None = None) -> Iterator[asyncio.Event]:
        """One event may be passed on, to listen to a further topic."""
        woken = woken or asyncio.Event()
        listeners = self._listeners.setdefault(topic, set())
        listeners.add(woken)
        try:
            yield woken
        finally:
            listeners.discard(woken)
            if not listeners:
                del self._listeners[topic]

    def before_commit(self, sql: Sql, topics: Iterable[str]) -> None:
        if self._pipe is None:
            for topic in topics:
                sql.run("SELECT pg_notify(:channel, :topic)", channel=CHANNEL, topic=topic)

    def after_commit(self, topics: Iterable[str]) -> None:
        if self._pipe is None:
            return
        for topic in topics:
            if self._loop is None:
                with suppress(OSError):  # No server is listening, so nobody waits.
                    _write_line(self._pipe, topic)
            elif topic in self._listeners:
                self._loop.call_soon_threadsafe(self._wake, topic)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Receives wake-ups for as long as the block runs."""
        self._loop = asyncio.get_running_loop()
        receiving = asyncio.create_task(
            self._read(self._pipe) if self._pipe else self._listen_to_postgresql()
        )
        try:
            yield
        finally:
            self._loop = None
            receiving.cancel()
            await asyncio.wait([receiving])

    def close(self) -> None:
        """Wakes everybody for the last time. A listener that finds `closed` set stops waiting."""
        self.closed = True
        self._wake_all()

    def _wake_all(self) -> None:
        for topic in self._listeners:
            self._wake(topic)

    def _wake(self, topic: str) -> None:
        for woken in self._listeners.get(topic, ()):
            woken.set()

    async def _read(self, pipe: Path) -> None:
        with suppress(FileExistsError):
            os.mkfifo(pipe, 0o600)
        lines = asyncio.StreamReader()
        # Opened for writing too, so that the pipe does not end when a writer closes it.
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), os.fdopen(os.open(pipe, os.O_RDWR), "rb", 0)
        )
        try:
            self._wake_all()
            async for line in lines:
                self._wake(line.decode().strip())
        finally:
            transport.close()

    async def _listen_to_postgresql(self) -> None:
        import psycopg

        url = self._database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        while True:
            with suppress(psycopg.OperationalError):
                connecting = psycopg.AsyncConnection.connect(url, autocommit=True, keepalives_idle=30)
                async with await connecting as connection:
                    await connection.execute(f"LISTEN {CHANNEL}")
                    self._wake_all()  # Anything may have been missed while there was no connection.
                    async for notification in connection.notifies():
                        self._wake(notification.payload)
            await asyncio.sleep(RECONNECT_SECONDS)


def _write_line(pipe: Path, line: str) -> None:
    with os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as writer:
        writer.write(f"{line}\n".encode())
