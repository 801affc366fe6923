"""Pausing and resuming the work, and spend limits."""

from fastapi import APIRouter, Response

from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visiting

router = APIRouter()


def _scope(chosen: str) -> dict[str, str]:
    """A form names it as `project:shop` or `agent:agt_…`, and the workspace by nothing."""
    kind, _, name = chosen.partition(":")
    return {"project" if kind == "project" else "agentId": name} if name else {}


def _page_of(chosen: str) -> str:
    agent_id = _scope(chosen).get("agentId", "")
    return f"/agents/{agent_id}" if agent_id.isidentifier() else "/agents"


@router.post("/agents/pause")
async def pause(visit: Visiting, scope: Posted = "", now: Posted = "") -> Response:
    paused = await visit.call("pause_work", **_scope(scope), now=bool(now))
    then = f"{paused.stopped_turns} running turn(s) were stopped" if now else "Running turns finish"
    return redirect(_page_of(scope), f"Paused. {then}")


@router.post("/agents/resume")
async def resume(visit: Visiting, scope: Posted = "") -> Response:
    resumed = await visit.call("resume_work", **_scope(scope))
    return redirect(
        _page_of(scope), f"Still stopped. {resumed.stops_work}" if resumed.stops_work else "Resumed"
    )


@router.post("/settings/spend")
async def set_limit(
    visit: Visiting, scope: Posted = "", per_day: Posted = "", per_task: Posted = "", adds: Posted = ""
) -> Response:
    amounts = {"usdPerDay": per_day.strip() or None, "usdPerTask": per_task.strip() or None}
    # The form for a new limit does not show an old one, so its empty fields remove nothing.
    await visit.call(
        "set_spend_limit", **_scope(scope), **{name: usd for name, usd in amounts.items() if usd or not adds}
    )
    return redirect("/settings/limits", "Saved")
