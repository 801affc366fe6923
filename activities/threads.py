"""Ties the thread workflow to its rows."""

from claimboard.activities.timekeeping import Timeline
from claimboard.board.timers import thread_timers
from claimboard.workflows.messages import ThreadState
from claimboard.workflows.thread import ThreadWorkflow

THREADS = Timeline(
    workflow=ThreadWorkflow,
    message=ThreadState,
    read=thread_timers.state,
    settle=thread_timers.settle,
    open_subjects=thread_timers.OPEN_THREADS,
    overdue_subjects=thread_timers.OVERDUE_THREADS,
)
