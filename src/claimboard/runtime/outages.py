"""Tells an outage, which every row would meet, from the fault of one row."""

from temporalio.service import RPCError, RPCStatusCode

from claimboard.board.basics.refusals import Refusal

# The SDK reports a call that timed out as either of the last two.
TEMPORAL_OUTAGES = (RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED)


def is_outage(error: Exception) -> bool:
    if isinstance(error, RPCError):
        return error.status in TEMPORAL_OUTAGES
    return isinstance(error, Refusal) and error.code == "unavailable"
