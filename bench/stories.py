"""Short stories that between them call every operation, on the hardest tasks of a grown board.

Each leaves the board much as it found it. A new operation needs a line here, unless it is a read with no
required argument; the `operations` section fails until it has one.
"""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bench.claimboard import Agent, Claimboard
from bench.product import OUTCOME, PROGRESS, title
from bench.report import Timings
from bench.seeding import BUSY, CHAIN_STEP, EPIC, WORDY, plain_task
from board.catalog import OPERATIONS, TOOLS
from tests.support.workspace import lease_of


@dataclass
class Scene:
    board: Claimboard
    agent: Agent
    rival: Agent
    door: str
    size: int
    timings: Timings

    async def call(self, label: str, /, by: Agent | None = None, **arguments: Any) -> Any:
        """Time `operation` or `operation, variant`: a tool as an agent at this door, all else as the owner."""
        name, agent = label.split(",")[0], by or self.agent
        if name in TOOLS:
            return await self.timings.time(
                label, (agent.mcp if self.door == "MCP" else agent.rest).call(name, **arguments)
            )
        work = (agent.rest if by or OPERATIONS[name].who == "agents" else self.board.person).call(
            name, **arguments
        )
        return await (self.timings.time(label, work) if self.door == "REST" else work)

    async def untimed(self, name: str, /, **arguments: Any) -> Any:
        return await self.board.person.call(name, **arguments)

    @property
    def chain_end(self) -> str:
        return f"T-{max(self.size - self.size % CHAIN_STEP, CHAIN_STEP)}"


STORIES: list[Callable[[Scene], Awaitable[None]]] = []
story = STORIES.append


def unique() -> str:
    return uuid.uuid4().hex[:12]


@story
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


@story
async def take_the_best_and_give_it_back(scene: Scene) -> None:
    for variant, filters in {"best": {}, "best with a label": {"label": "label-9"}}.items():
        claim = await scene.call(f"start_task, {variant}", **filters)
        await scene.call("release_task", **lease_of(claim), reason="Out of time")
        for status in ("backlog", "todo"):  # A person's move keeps it from being counted as stuck.
            await scene.untimed("update_task", id=claim["task"]["id"], status=status)


@story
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


@story
async def look_around(scene: Scene) -> None:
    await scene.call("get_task, long history", id=BUSY)
    await scene.call("get_task, many subtasks", id=EPIC)
    await scene.call("get_task, end of a chain", id=scene.chain_end)
    await scene.call("get_my_work, one project", project="project-3")
    await scene.call("search, a common word", query="export")
    await scene.call("search, one task", query=title(scene.size // 2))
    await scene.call("search, filters", status="done", project="project-3", label="label-3")


@story
async def read_a_long_answer(scene: Scene) -> None:
    await scene.untimed("update_task", id=WORDY, description="word " * 15_000)
    cut = (await scene.agent.mcp.call("get_task", id=WORDY))["truncated"]
    await scene.call("read_more", answerId=cut["answerId"], **cut["fields"][0])


@story
async def administer(scene: Scene) -> None:
    await scene.call("create_agent", name=unique())
    await scene.call("set_attention_limit", items=10)
