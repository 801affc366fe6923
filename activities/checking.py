"""The checks of a receipt that need the network."""

import asyncio
import time

import httpx2
import structlog

from claimboard.activities.fetching import MAX_BYTES, REDIRECTS, Fetched, Fetcher, Forbidden, Unreachable
from claimboard.activities.sign_in_pages import led_to_sign_in
from claimboard.activities.timekeeping import apply, implements, state_of
from claimboard.board.core.check_kinds import Verdict
from claimboard.board.loop import receipts
from claimboard.board.service import Board
from claimboard.workflows.claim import ClaimState, run_checks
from claimboard.workflows.messages import Subject

# A receipt's addresses are fetched side by side, so all attempts together stay well within CHECKS_TIMEOUT.
ATTEMPT_SECONDS = 10
PAUSES = (0.5, 2.0)
# An address that asks for a longer wait is not tried again.
LONGEST_WAIT_SECONDS = 20
# What a server says while it is being deployed or is busy.
PASSING_TROUBLE = {502, 503, 504}

log = structlog.get_logger()


class Checker:
    def __init__(self, board: Board, fetcher: Fetcher) -> None:
        self._board = board
        self._fetcher = fetcher

    @implements(run_checks)
    async def run_checks(self, claim: Subject) -> ClaimState:
        """What was seen goes to the database alone: Temporal learns only the claim's new state."""
        waiting = await self._board.read(
            claim.workspace_id,
            lambda tx: (
                receipts.addresses_to_check(tx, claim.id) if state_of(tx, ClaimState, claim.id) else {}
            ),
        )
        verdicts = await asyncio.gather(*(check(self._fetcher, verdict) for verdict in waiting.values()))
        fetched = dict(zip(waiting, verdicts, strict=True))
        return await apply(
            self._board, ClaimState, claim, lambda tx, id: receipts.finish_checks(tx, id, fetched)
        )


async def check(fetcher: Fetcher, verdict: Verdict) -> Verdict:
    for pause in PAUSES:
        outcome, wait = await _attempt(fetcher, verdict)
        if wait is None or wait > LONGEST_WAIT_SECONDS:
            return outcome
        await asyncio.sleep(max(pause, wait))
    outcome, wait = await _attempt(fetcher, verdict)
    if wait is None:
        return outcome
    return outcome.model_copy(update={"seen": f"{outcome.seen} It was tried {len(PAUSES) + 1} times."})


async def _attempt(fetcher: Fetcher, verdict: Verdict) -> tuple[Verdict, float | None]:
    """The outcome and, if another attempt might end better, the seconds to wait for that."""
    expects_redirect = verdict.status in range(300, 400)
    try:
        answer = await fetcher.fetch(
            str(verdict.url),
            seconds=ATTEMPT_SECONDS,
            redirects=0 if expects_redirect else REDIRECTS,
            wants_body=lambda head: bool(verdict.contains) or _may_stand_in_the_way(head),
        )
        if verdict.status != 429 and _is_rate_limit(answer):
            seen = f"It answered {answer.status}: too many requests."
            return verdict.unchecked(seen), _seconds_until_reset(answer)
        outcome = _judge(verdict, answer)
    except Forbidden as why:
        return verdict.unchecked(f"Not fetched. {why}"), None
    except Unreachable as why:
        return verdict.decided(False, str(why)), 0
    except Exception as error:
        # Raised, its words would enter Temporal, and one odd page would keep the task verifying for ever.
        log.warning("a check could not be carried out", error=type(error).__name__)
        return verdict.unchecked("Its answer could not be read."), None
    is_passing = outcome.result == "failed" and answer.status in PASSING_TROUBLE
    return outcome, (answer.retry_after or 0) if is_passing else None


def _may_stand_in_the_way(head: Fetched) -> bool:
    """Whether it takes the body to tell a rate limit or a sign-in page. Any other may be a download, or never end."""
    return head.status == 403 or (head.redirects > 0 and "html" in head.headers.get("Content-Type", ""))


def _is_rate_limit(answer: Fetched) -> bool:
    """GitHub, among others, answers 403 for it."""
    return answer.status == 429 or (
        answer.status == 403
        and (answer.retry_after is not None or _has_none_left(answer) or b"rate limit" in answer.body.lower())
    )


def _has_none_left(answer: Fetched) -> bool:
    return "0" in (answer.headers.get("X-RateLimit-Remaining"), answer.headers.get("RateLimit-Remaining"))


def _seconds_until_reset(answer: Fetched) -> float:
    reset_at = answer.headers.get("X-RateLimit-Reset", "")
    if answer.retry_after is None and _has_none_left(answer) and reset_at.isdecimal():
        return float(reset_at) - time.time()
    return answer.retry_after or 0


def _judge(verdict: Verdict, answer: Fetched) -> Verdict:
    if led_to_sign_in(httpx2.URL(str(verdict.url)), answer):
        return verdict.decided(False, "It redirects to a sign-in page.")
    seen = f"It answered {answer.status}{' after a redirect' if answer.redirects else ''}"
    if answer.status not in ([verdict.status] if verdict.status else range(200, 300)):
        return verdict.decided(False, f"{seen}.")
    if not verdict.contains:
        return verdict.decided(True, f"{seen}.")
    if verdict.contains in answer.text:
        return verdict.decided(True, f"{seen}, with that text.")
    if answer.truncated:
        return verdict.unchecked(
            f"{seen}. Only the first {MAX_BYTES >> 20} MiB are read, and they lack that text."
        )
    return verdict.decided(False, f"{seen}, without that text.")
