"""Every workflow and activity that a worker runs."""

from claimboard.activities.checking import Checker
from claimboard.activities.delivering import DELIVERIES, REMINDERS, Courier
from claimboard.activities.fetching import Fetcher
from claimboard.activities.threads import THREADS
from claimboard.activities.timekeeping import CLAIMS, Activity, Timeline, await_heartbeats
from claimboard.board.service import Board

TIMELINES: dict[str, Timeline] = {
    timeline.message.KIND: timeline for timeline in (CLAIMS, THREADS, DELIVERIES, REMINDERS)
}
WORKFLOWS = [timeline.workflow for timeline in TIMELINES.values()]


def activities(board: Board) -> list[Activity]:
    return [
        await_heartbeats,
        *(timeline.settling(board) for timeline in TIMELINES.values()),
    ]


def outside_activities(board: Board) -> list[Activity]:
    """Those that wait on other people's servers."""
    fetcher = Fetcher(board.settings.fetch_allow)
    return [Checker(board, fetcher).run_checks, Courier(board, fetcher).deliver]
