"""Keeps one credential from crowding out the others. Each process counts by itself."""

import math
import time

from claimboard.board.basics.refusals import Refusal

MINUTE = 60
FORGET_AFTER_KEYS = 10_000


class RateLimit:
    """Allows a minute's worth of calls at once, and then calls at the even pace."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._paid_off_at: dict[str, float] = {}
        self._forget_at = FORGET_AFTER_KEYS

    def admit(self, key: str) -> None:
        if not self._per_minute:
            return
        now = time.monotonic()
        debt = max(self._paid_off_at.get(key, now) - now, 0) + MINUTE / self._per_minute
        if debt > MINUTE:
            wait = math.ceil(debt - MINUTE)
            raise Refusal(
                "rate_limited",
                f"More than {self._per_minute} calls a minute were made.",
                f"Wait {wait} s, then call less often.",
                retry_after_seconds=wait,
            )
        self._paid_off_at[key] = now + debt
        if len(self._paid_off_at) > self._forget_at:
            self._paid_off_at = {key: at for key, at in self._paid_off_at.items() if at > now}
            self._forget_at = FORGET_AFTER_KEYS + len(self._paid_off_at)
