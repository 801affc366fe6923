"""The Inbox: what waits on people, and what they decide."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from claimboard.api.web.forms import Posted, PostedList
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visiting
from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import parse
from claimboard.board.loop.inbox_listing import GetInbox
from claimboard.board.pages import inbox

router = APIRouter()

DELAYS = {"hour": timedelta(hours=1), "week": timedelta(weeks=1)}
DECIDED = {"accept": "accepted", "rework": "sent back", "drop": "dropped"}


@router.get("/")
async def home() -> Response:
    return redirect("/inbox")


@router.get("/inbox")
async def show_inbox(
    visit: Visiting, item: str = "", task: str = "", first: str = "", later: bool = False, cursor: str = ""
) -> Response:
    """`first` is an item that was opened for being first. On a phone, only `item` and `task` hide the list."""
    args = parse(GetInbox, {"later": later, "cursor": cursor})
    page = await visit.read(inbox.read, args, item or first, task)
    tab = {name: value for name, value in (("later", int(later)), ("cursor", cursor)) if value}
    chosen = bool(item or task)
    # A redraw must never put another item under a finger that is about to accept this one.
    # So it stays on an item that has closed, for as long as there are others.
    shown = page.opened.item.item_id if page.opened else item or first
    is_pinned = shown and (page.opened or page.listed.items)
    pin = {"item" if chosen else "first": shown}
    return await visit.show(
        "inbox.html",
        **vars(page),
        later=later,
        tab=tab,
        chosen=chosen,
        live_address=f"/inbox?{urlencode(tab | pin)}" if is_pinned else "",
    )


@router.post("/inbox/answer")
async def answer(visit: Visiting, question: Posted, answer: Posted = "", then: Posted = "") -> Response:
    await visit.call("answer_question", questionId=question, answer=answer)
    return _go_on(then, "Answer sent")


@router.post("/inbox/review")
async def review(
    visit: Visiting,
    task: Posted,
    decision: Posted,
    item: Posted = "",
    receipt: Posted = "",
    note: Posted = "",
    ticked: PostedList = (),
    step: Posted = "",
    delay: Posted = "",
    until: Posted = "",
    then: Posted = "",
) -> Response:
    if delay == "chosen" and not until:
        raise invalid("until", "needs a date and a time")
    reviewed = await visit.call(
        "review_task",
        id=task,
        decision=decision,
        itemId=item or None,
        receiptId=receipt or None,
        note=note,
        ticked=list(ticked),
        approveNextStep=step == "approve",
        until=(datetime.now(UTC) + DELAYS[delay]).isoformat() if delay in DELAYS else until or None,
    )
    if step == "done":
        return _go_on(then, f"{reviewed.task.key} marked done")
    if step == "decline":
        return _go_on(then, f"Next step of {reviewed.task.key} declined")
    if reviewed.later_until:  # The page's script says it in the browser's zone.
        return _go_on(then, f"{reviewed.task.key} put off until {reviewed.later_until:%Y-%m-%dT%H:%M:%SZ}")
    if reviewed.status == "landing":
        return _go_on(then, f"{reviewed.task.key} accepted, and in the queue to land")
    approved = ", and its next step approved" if reviewed.approval else ""
    return _go_on(then, f"{reviewed.task.key} {DECIDED[decision.strip().lower()]}{approved}")


@router.post("/inbox/close")
async def close_without_landing(visit: Visiting, task: Posted, seen: Posted, then: Posted = "") -> Response:
    moved = await visit.call("move_task", id=task, seen=seen, status="done")
    return _go_on(then, f"{moved.key} closed without landing")


@router.post("/inbox/dismiss")
async def dismiss(visit: Visiting, notice: Posted, then: Posted = "") -> Response:
    await visit.call("dismiss_notice", noticeId=notice)
    return _go_on(then, "Notice dismissed")


def _go_on(query: str, flash: str) -> Response:
    return redirect(f"/inbox?{query}".removesuffix("?"), flash)
