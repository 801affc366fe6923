"""Every kind of workflow, as the database sees it."""

from claimboard.board.timers.claim_timers import CLAIMS
from claimboard.board.timers.delivery_timers import DELIVERIES
from claimboard.board.timers.item_timers import REMINDERS
from claimboard.board.timers.landing_timers import LANDINGS
from claimboard.board.timers.summary_timers import SUMMARIES
from claimboard.board.timers.thread_timers import THREADS

TIMELINES = {
    timeline.kind: timeline for timeline in (CLAIMS, THREADS, DELIVERIES, REMINDERS, LANDINGS, SUMMARIES)
}
# Those whose timers can be settled with no workflow.
SWEPT = [timeline for timeline in TIMELINES.values() if timeline.overdue_subjects]
