"""Ties the thread workflow to its rows."""

from activities.timekeeping import Timeline
from board.delegation.mail import timers
from workflows.messages import ThreadState
from workflows.thread import ThreadWorkflow

THREADS = Timeline(
    workflow=ThreadWorkflow,
    message=ThreadState,
    read=timers.state,
    settle=timers.settle,
    open_subjects=timers.OPEN_THREADS,
    overdue_subjects=timers.OVERDUE_THREADS,
)
