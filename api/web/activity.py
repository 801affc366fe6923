"""The Activity page: the summary, its charts, and what the work cost."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response

from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visiting
from claimboard.board.pages import charts

router = APIRouter()

PERIODS = {
    "": ("Since you last looked", 0),
    "day": ("24 hours", 1),
    "week": ("7 days", 7),
    "month": ("30 days", 30),
}
COST_ROWS = 10


@router.get("/activity")
async def show_activity(visit: Visiting, period: str = "", by: str = "agent") -> Response:
    _, days = PERIODS.get(period, PERIODS[""])
    since = (datetime.now(UTC) - timedelta(days)).isoformat() if days else None
    summary = await visit.call("get_summary", since=since)
    return await visit.show(
        "activity.html",
        summary=summary,
        used=await visit.call("get_usage", since=summary.since.isoformat(), by=by, limit=COST_ROWS),
        charts=await visit.read(charts.daily),
        daily=await visit.call("get_daily_summary"),
        periods=PERIODS,
        period=period if days else "",
        by=by,
    )


@router.post("/activity/read")
async def mark_read(visit: Visiting) -> Response:
    await visit.call("mark_summary_read")
    return Response(status_code=204)


@router.post("/activity/daily")
async def set_daily(visit: Visiting, at: Posted = "", timezone: Posted = "", off: Posted = "") -> Response:
    daily = await visit.call("set_daily_summary", at=None if off else at, timezone=timezone or None)
    return redirect(
        "/activity", f"You get a summary at {daily.at} each day" if daily.at else "No more daily summaries"
    )
