"""Short stories that between them call every operation, on the hardest tasks of a grown board.

Each leaves the board much as it found it. A new operation needs a line here, unless it is a read with no
required argument; the `operations` section fails until it has one.
"""

import uuid

from bench.attaching import upload
from bench.code_stories import land_mend_and_revert
from bench.product import DESCRIPTION, OUTCOME, PROGRESS, title
from bench.scene import Scene
from bench.seeding import BUSY, EPIC, WORDY, plain_task
from bench.spend_stories import spend_limit_and_pause
from tests.support.notifications import Device
from tests.support.workspace import lease_of


def unique() -> str:
    return uuid.uuid4().hex[:12]


async def work_ask_and_review(scene: Scene) -> None:
    await scene.untimed("update_task", id=BUSY, needsReview=True)
    lease = lease_of(await scene.call("start_task", id=BUSY))
    await scene.call("report_progress", **lease, note=PROGRESS[0])
    asked = await scene.call("request_input", **lease, question="Publish it?", options=["Yes", "No"])
    await scene.call("get_inbox, not empty")
    await scene.call("answer_question", questionId=asked["questionId"], answer="Yes")
    receipt = await scene.call("complete_task", **lease, outcome=OUTCOME)
    await scene.call("review_task", id=BUSY, receiptId=receipt["receiptId"], decision="accept")
    await scene.untimed("update_task", id=BUSY, status="todo", needsReview=False)


async def take_the_best_and_give_it_back(scene: Scene) -> None:
    for variant, filters in {
        "best": {},
        "best of a kind": {"project": "project-2", "label": "label-9"},
    }.items():
        claim = await scene.call(f"start_task, {variant}", **filters)
        await scene.call("release_task", **lease_of(claim), reason="Out of time")
        for status in ("backlog", "todo"):  # A person's move keeps it from being counted as stuck.
            await scene.untimed("update_task", id=claim["task"]["id"], status=status)


async def plan_and_drop(scene: Scene) -> None:
    task = plain_task(0) | {"dependsOn": [scene.chain_end]}
    [created] = (await scene.call("create_tasks", tasks=[task]))["tasks"]
    await scene.call("update_task, a comment", id=BUSY, comment=PROGRESS[0])
    await scene.call("update_task, a dependency", id=created["id"], dependsOn=[scene.chain_end, BUSY])
    await scene.call("record_decision", text=OUTCOME, reason=PROGRESS[0], taskId=BUSY)
    for status in ("dropped", "todo"):  # The drop leaves the new task blocked, which makes a notice.
        await scene.untimed("update_task", id=scene.chain_end, status=status)
    await scene.untimed("update_task", id=created["id"], status="dropped")
    for item in (await scene.untimed("get_inbox"))["items"]:
        await scene.call("dismiss_notice", noticeId=item["noticeId"])


async def look_around(scene: Scene) -> None:
    await scene.call("get_task, long history", id=BUSY)
    await scene.call("get_task, many subtasks", id=EPIC)
    await scene.call("get_task, end of a chain", id=scene.chain_end)
    await scene.call("get_my_work, one project", project="project-3")
    await scene.call("search, a common word", query="export")
    await scene.call("search, one task", query=title(scene.size // 2))
    await scene.call("search, a common word in a rare status", query="export", status="review")
    await scene.call("search, a common word in a project", query="export", project="project-3")
    await scene.call("search, a label in a rare status", label="label-3", status="review")
    await scene.call("search, three filters", status="done", project="project-3", label="label-3")


async def read_a_long_answer(scene: Scene) -> None:
    await scene.untimed("update_task", id=WORDY, description="word " * 15_000)
    cut = (await scene.agent.mcp.call("get_task", id=WORDY))["truncated"]
    await scene.call("read_more", answerId=cut["answerId"], **cut["fields"][0])


async def delegate(scene: Scene) -> None:
    sent = await scene.call("agent_trigger", recipient=scene.rival.id, task=DESCRIPTION)
    await scene.call("agent_inbox, a request", scene.rival)
    await scene.call("agent_reply", scene.rival, threadId=sent["threadId"], result=OUTCOME)
    [reply] = (await scene.call("agent_inbox, a reply"))["messages"]
    await scene.call("agent_inbox, an ack", ack=[reply["messageId"]])
    await scene.call("agent_thread", threadId=sent["threadId"])
    await scene.call("agent_update", description=unique())
    await scene.call("get_thread", threadId=sent["threadId"])
    await scene.call("list_threads, one agent's", member=scene.rival.id)


async def run_turns(scene: Scene) -> None:
    await scene.call("send_message", recipient=scene.rival.id, text=DESCRIPTION)
    turn = (await scene.call("next_turn", scene.rival, runnerId="bench"))["turn"]
    await scene.call("renew_turn", scene.rival, turnId=turn["turnId"])
    entries = [{"kind": "output", "text": line} for line in PROGRESS]
    await scene.call("append_log", scene.rival, turnId=turn["turnId"], number=1, entries=entries)
    await scene.call("get_thread_log", threadId=turn["threadId"])
    await scene.call(
        "end_turn, a request", scene.rival, turnId=turn["turnId"], ending="finished", output=OUTCOME
    )
    await scene.call("stop_listening", scene.rival, runnerId="bench")
    turn = await scene.call("start_turn", id=BUSY)
    await scene.call("append_log", turnId=turn["turnId"], number=1, entries=entries)
    await scene.call("get_run_log", runId=turn["claim"]["runId"])
    asking = {"turnId": turn["turnId"], "action": f"Bash: touch {unique()}"}
    await scene.call("request_permission, asking", **asking)
    asked = (await scene.untimed("get_task", id=BUSY, limit=1))["questions"][0]
    await scene.untimed("answer_question", questionId=asked["questionId"], answer="Allow")
    await scene.call("request_permission, granted", **asking)
    await scene.call("end_turn, a task", turnId=turn["turnId"], ending="finished", output=OUTCOME)
    await scene.untimed("update_task", id=BUSY, status="todo")


async def oversee_a_tree(scene: Scene) -> None:
    tree = (await scene.untimed("send_message", recipient=scene.rival.id, text=DESCRIPTION))["treeId"]
    await scene.call("get_tree", treeId=tree)
    await scene.call("add_budget", treeId=tree, runs=10)
    await scene.call("cancel_tree", treeId=tree)


async def manage_agents(scene: Scene) -> None:
    agent = (await scene.call("create_agent", name=unique()))["agentId"]
    await scene.call("update_agent", id=agent, description=DESCRIPTION)
    await scene.call("remove_agent", id=agent)
    await scene.call("set_attention_limit", items=10)


async def manage_people(scene: Scene) -> None:
    invitation = await scene.call("invite_person", name=unique())
    await scene.call("withdraw_invitation", linkId=invitation["linkId"])
    colleague = scene.board.workspace.member("person", unique())
    await scene.call("create_password_link", id=colleague.id)
    await scene.call("remove_person", id=colleague.id)
    token = await scene.call("create_token", member=scene.rival.id)
    await scene.call("revoke_token", tokenId=token["tokenId"])
    await scene.call("update_account", name=unique())


async def notify(scene: Scene) -> None:
    webhook = (await scene.call("create_webhook", url=scene.receiver_url))["webhookId"]
    delivery = await scene.call("test_receiver", receiverId=webhook)
    await scene.call("list_deliveries", receiverId=webhook)
    await scene.call("redeliver", deliveryId=delivery["deliveryId"])
    await scene.call("remove_receiver", receiverId=webhook)
    target = await scene.call("create_apprise_target", url=scene.receiver_url.replace("http:", "json:"))
    await scene.untimed("remove_receiver", receiverId=target["receiverId"])
    await scene.call("get_push_key")
    await scene.call("subscribe_push", **Device(scene.receiver_url).subscription)
    await scene.call("unsubscribe_push", endpoint=scene.receiver_url)


async def attach_a_file(scene: Scene) -> None:
    """The routes that carry the file are timed at its largest, in the `stalls` section."""
    attached = await upload(scene, unique().encode())
    await scene.call("list_attachments, a task's", taskId=BUSY)
    await scene.call("remove_attachment", attachmentId=attached["attachmentId"])


async def import_a_list(scene: Scene) -> None:
    await scene.call("import_tasks", text=f"- [x] {unique()}")


WITH_TOOLS = [
    work_ask_and_review,
    take_the_best_and_give_it_back,
    plan_and_drop,
    look_around,
    read_a_long_answer,
    delegate,
]
STORIES = {
    "MCP": WITH_TOOLS,
    "REST": [
        *WITH_TOOLS,
        run_turns,
        oversee_a_tree,
        manage_agents,
        manage_people,
        notify,
        land_mend_and_revert,
        spend_limit_and_pause,
        attach_a_file,
        import_a_list,
    ],
}
