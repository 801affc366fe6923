"""Every workflow and activity that a worker runs."""

from claimboard.activities.checking import Checker
from claimboard.activities.delivering import Courier
from claimboard.activities.fetching import Fetcher
from claimboard.activities.landing import offering
from claimboard.activities.timekeeping import Activity, Declared, settling
from claimboard.board.service import Board
from claimboard.workflows import claim, delivery, landing, reminder, summary, thread
from claimboard.workflows.messages import State
from claimboard.workflows.timekeeper import await_heartbeats

# Each workflow, what it is told, and the activity that settles its timers.
KINDS: list[tuple[type, type[State], Declared]] = [
    (claim.ClaimWorkflow, claim.ClaimState, claim.settle_claim),
    (thread.ThreadWorkflow, thread.ThreadState, thread.settle_thread),
    (delivery.DeliveryWorkflow, delivery.DeliveryState, delivery.settle_delivery),
    (reminder.ReminderWorkflow, reminder.ReminderState, reminder.settle_reminder),
    (landing.LandingWorkflow, landing.LandingState, landing.settle_landing),
    (summary.SummaryWorkflow, summary.SummaryState, summary.settle_summary),
]
WORKFLOWS = [workflow for workflow, _, _ in KINDS]
MESSAGES = {message.KIND: message for _, message, _ in KINDS}


def activities(board: Board) -> list[Activity]:
    timers = [settling(board, message, settle) for _, message, settle in KINDS]
    return [await_heartbeats, offering(board), *timers]


def outside_activities(board: Board) -> list[Activity]:
    """Those that wait on other people's servers."""
    fetcher = Fetcher(board.settings.fetch_allow)
    return [Checker(board, fetcher).run_checks, Courier(board, fetcher).deliver]
