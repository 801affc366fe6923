"""Tells the database that this API process takes calls. It beats on their event loop, so it stops when they do."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import structlog

from claimboard.board.basics.refusals import Refusal
from claimboard.board.service import Board
from claimboard.board.timers import terms

log = structlog.get_logger()


class Pulse:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._started_at = time.time()
        self._last_at: float | None = None

    async def beat_if_due(self) -> None:
        """By the wall clock, since no timer runs while a laptop sleeps."""
        now = time.time()
        # The time since the last beat counts as time away, so a server that never lives long beats sooner.
        pause = min(terms.beat_seconds(self._board.settings), (now - self._started_at) / 2)
        if self._last_at and 0 <= now - self._last_at < pause:
            return
        # A SQLite file has one server, so nobody served it just before this one started.
        was_away = self._last_at is None and self._board.database.file is not None
        with suppress(Refusal):  # The database has logged its outage.
            await self._board.write(None, partial(terms.beat, was_away=was_away))
            self._last_at = now

    async def keep_beating(self) -> None:
        while True:
            await asyncio.sleep(terms.SHORTEST_BEAT_SECONDS)
            try:
                await self.beat_if_due()
            except Exception:
                log.exception("a beat failed")
