"""Agents, their threads, and the trees that those form."""

from fastapi import APIRouter, Response

from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.text import spaced
from claimboard.api.web.visit import Visiting
from claimboard.board.basics.shapes import Page, parse
from claimboard.board.membership.agents import view as view_agent
from claimboard.board.pages import agents, logs, steering

router = APIRouter()

TREES_ON_A_PAGE = 8


@router.get("/agents")
async def show_agents(visit: Visiting, after: str = "", cursor: str = "") -> Response:
    listed = await visit.call("agent_list", cursor=after)
    trees, older = await visit.read(
        agents.sketches, parse(Page, {"cursor": cursor, "limit": TREES_ON_A_PAGE})
    )
    held = await visit.read(agents.held_tasks, [agent.id for agent in listed.agents])
    runners, scopes = (await visit.call("list_runners")).runners, await visit.read(steering.scopes)
    return await visit.show(
        "agents.html", listed=listed, held=held, trees=trees, older=older, runners=runners, scopes=scopes
    )


@router.get("/agents/{id}")
async def show_agent(visit: Visiting, id: str, cursor: str = "") -> Response:
    if revoked := await visit.read(agents.revoked, id):
        worked_on = await visit.call("search", assignee=id)
        threads = await visit.call("list_threads", member=id, cursor=cursor)
        return await visit.show("agent_revoked.html", agent=revoked, tasks=worked_on.tasks, threads=threads)
    agent = await visit.read(view_agent, id)
    held = await visit.read(agents.held_tasks, [agent.id])
    threads = await visit.call("list_threads", member=agent.id, cursor=cursor)
    runners = (await visit.call("list_runners", agentId=agent.id)).runners
    is_paused = await visit.read(steering.is_paused, agent.id)
    return await visit.show(
        "agent.html", agent=agent, held=held[agent.id], threads=threads, runners=runners, is_paused=is_paused
    )


@router.post("/agents/{id}/message")
async def send_message(visit: Visiting, id: str, text: Posted = "") -> Response:
    sent = await visit.call("send_message", recipient=id, text=text)
    return redirect(f"/threads/{sent.thread_id}", "Sent. The reply will come to your Inbox")


@router.post("/agents/{id}/edit")
async def edit_agent(
    visit: Visiting, id: str, name: Posted = "", description: Posted = "", attended: Posted = ""
) -> Response:
    agent = await visit.call(
        "update_agent", id=id, name=name, description=description, attended=bool(attended)
    )
    return redirect(f"/agents/{agent.id}", "Saved")


@router.post("/agents/{id}/attend")
async def mark_attended(visit: Visiting, id: str) -> Response:
    agent = await visit.call("update_agent", id=id, attended=True)
    return redirect(f"/agents/{agent.id}", f"{agent.name} is marked as attended")


@router.post("/agents/{id}/revoke")
async def revoke_agent(visit: Visiting, id: str) -> Response:
    removed = await visit.call("remove_agent", id=id)
    return redirect("/agents", f"{removed.name} is revoked")


@router.get("/threads/{id}")
async def show_thread(visit: Visiting, id: str) -> Response:
    thread = await visit.call("get_thread", threadId=id)
    whole = await visit.call("get_tree", treeId=thread.tree_id)
    log, senders_log = await visit.read(logs.of_thread, thread.thread_id)
    return await visit.show("thread.html", thread=thread, whole=whole, log=log, senders_log=senders_log)


@router.post("/threads/{id}/cancel")
async def cancel_thread(visit: Visiting, id: str) -> Response:
    thread = await visit.call("agent_thread", threadId=id, cancel=True)
    too_late = f"Nothing was cancelled: the thread had already ended as {spaced(thread.state)}"
    return redirect(
        f"/threads/{thread.thread_id}", "Thread cancelled" if thread.state == "cancelled" else too_late
    )


@router.get("/trees/{id}")
async def show_tree(visit: Visiting, id: str, cursor: str = "") -> Response:
    return await visit.show("thread.html", whole=await visit.call("get_tree", treeId=id, cursor=cursor))


@router.post("/trees/{id}/budget")
async def add_budget(visit: Visiting, id: str, runs: Posted = "", notice: Posted = "") -> Response:
    tree = await visit.call("add_budget", treeId=id, runs=runs, noticeId=notice or None)
    return redirect("/inbox" if notice else f"/trees/{tree.tree_id}", f"{tree.budget_left} runs are left")


@router.post("/trees/{id}/cancel")
async def cancel_tree(visit: Visiting, id: str, notice: Posted = "") -> Response:
    tree = await visit.call("cancel_tree", treeId=id, noticeId=notice or None)
    return redirect("/inbox" if notice else f"/trees/{tree.tree_id}", "Tree cancelled")
