"""The checks of a receipt that need the network."""

import asyncio

import structlog

from claimboard.activities.fetching import MAX_BYTES, REDIRECTS, Fetched, Fetcher, Forbidden, Unreachable
from claimboard.activities.timekeeping import apply, implements, state_of
from claimboard.board.core.check_kinds import Verdict
from claimboard.board.loop import receipts
from claimboard.board.service import Board
from claimboard.workflows.claim import ClaimState, run_checks
from claimboard.workflows.messages import Subject

# A receipt's addresses are fetched side by side, so all attempts together stay well within CHECKS_TIMEOUT.
ATTEMPT_SECONDS = 10
PAUSES = (0.5, 2.0)
# What a server says while it is being deployed or is busy.
PASSING_TROUBLE = {429, 502, 503, 504}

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
        outcome, worth_retrying = await _attempt(fetcher, verdict)
        if not worth_retrying:
            return outcome
        await asyncio.sleep(pause)
    outcome, worth_retrying = await _attempt(fetcher, verdict)
    if worth_retrying:
        return outcome.decided(False, f"{outcome.seen} It was tried {len(PAUSES) + 1} times.")
    return outcome


async def _attempt(fetcher: Fetcher, verdict: Verdict) -> tuple[Verdict, bool]:
    """The outcome, and whether another attempt might end better."""
    expects_redirect = verdict.status in range(300, 400)
    try:
        answer = await fetcher.fetch(
            str(verdict.url),
            seconds=ATTEMPT_SECONDS,
            max_bytes=MAX_BYTES if verdict.contains else 0,
            redirects=0 if expects_redirect else REDIRECTS,
        )
        outcome = _judge(verdict, answer)
    except Forbidden as why:
        return verdict.unchecked(f"Not fetched. {why}"), False
    except Unreachable as why:
        return verdict.decided(False, str(why)), True
    except Exception as error:
        # Raised, its words would enter Temporal, and one odd page would keep the task verifying for ever.
        log.warning("a check could not be carried out", error=type(error).__name__)
        return verdict.unchecked("Its answer could not be read."), False
    return outcome, outcome.result == "failed" and answer.status in PASSING_TROUBLE


def _judge(verdict: Verdict, answer: Fetched) -> Verdict:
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
