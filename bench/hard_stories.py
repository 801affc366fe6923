"""The worst inputs that no schema shows: many rows in one call, long walks, and reads of the longest texts."""

from typing import Any

from bench.code_stories import land_the_most
from bench.extremes import NEARLY_TOO_MANY, words
from bench.scene import Scene
from bench.seeding import CHAIN_STEP, EPIC
from bench.stories import unique
from claimboard.board.basics.shapes import MAX_TEXT
from claimboard.board.planning.creating import MOST_BYTES, MOST_DEPENDENCIES
from claimboard.board.transfer.importing.operations import MAX_CHARACTERS, MAX_TASKS
from tests.support.workspace import lease_of

PAGE = 200


def _crowded(description: int) -> dict[str, Any]:
    return {
        "title": words(500),
        "description": words(description),
        "project": unique(),
        "labels": [unique() for _ in range(50)],
        "checks": [{"kind": "text", "contains": unique()} for _ in range(20)],
    }


def _end_of_the_chain(scene: Scene, count: int) -> list[str]:
    return [f"T-{number}" for number in range(CHAIN_STEP, scene.size + 1, CHAIN_STEP)][-count:]


async def _new_task(scene: Scene, **fields: Any) -> str:
    created = await scene.agent.rest.call("create_tasks", tasks=[{"title": unique(), **fields}])
    return str(created["tasks"][0]["key"])


async def write_many_tasks(scene: Scene) -> None:
    waits = {"dependsOn": _end_of_the_chain(scene, MOST_DEPENDENCIES // PAGE), "parent": EPIC}
    description = MOST_BYTES // PAGE - 4_500  # What the other fields leave.
    await scene.call("create_tasks, the most", tasks=[_crowded(description) | waits for _ in range(PAGE)])
    longest = [{"title": unique(), "description": words(MAX_TEXT)} for _ in range(MOST_BYTES // MAX_TEXT)]
    await scene.call("create_tasks, the longest", tasks=[task | {"status": "backlog"} for task in longest])


async def change_everything(scene: Scene) -> None:
    key = await _new_task(scene, **_crowded(MAX_TEXT))
    changes = _crowded(MAX_TEXT) | {"dependsOn": _end_of_the_chain(scene, 200), "comment": "", "parent": EPIC}
    del changes["checks"]  # Which an agent may not change.
    await scene.call("update_task, every field", id=key, **changes)
    await scene.call("get_task, every field", id=key)
    if scene.door == "REST":
        for status in ("backlog", "todo"):
            await scene.call("update_task, a parent of many", scene.owner, id=EPIC, status=status)


async def hand_in_the_most(scene: Scene) -> None:
    lists = dict.fromkeys(["artifacts", "claims", "learnings"], [0] * (NEARLY_TOO_MANY // 3))
    artifacts = [{"kind": "commit", "uri": unique()} for _ in range(2000)]
    for variant, receipt in {
        "the most entries": {"outcome": "Done", **lists},
        "the most artifacts": {"outcome": "Done", "artifacts": artifacts},
        "the longest learning": {"outcome": "Done", "learnings": [words(MAX_TEXT - 4)]},
        "the longest commit": {"outcome": "Done", "artifacts": [{"kind": "commit", "uri": "#a" * 49_000}]},
    }.items():
        checks = [{"kind": "artifact", "artifactKind": "commit"}, {"kind": "text", "contains": "Done"}] * 10
        key = await _new_task(scene, checks=checks)
        lease = lease_of(await scene.call("start_task", id=key))
        await scene.call(f"complete_task, {variant}", **lease, **receipt)
        await scene.untimed("update_task", id=key, status="dropped")


async def read_the_longest(scene: Scene) -> None:
    key, text = await _new_task(scene, description=words(MAX_TEXT)), words(MAX_TEXT)
    lease = lease_of(await scene.call("start_task", id=key))
    cursor = str((await scene.untimed("list_events"))["latestEventId"])
    for _ in range(PAGE):
        await scene.untimed("update_task", id=key, comment=text)
        await scene.agent.rest.call("agent_trigger", recipient=scene.rival.id, task=text)
    await scene.call("report_progress, long comments", **lease)
    await scene.call("get_task, long comments", id=key)
    await scene.call("list_events, long comments", cursor=cursor)
    await scene.call("list_threads, long requests")
    await scene.call("agent_inbox, long requests", scene.rival)
    await scene.call("release_task", **lease)
    await scene.call("start_task, long comments", id=key)
    await scene.untimed("update_task", id=key, status="dropped")
    for thread in (await scene.untimed("list_threads", limit=PAGE))["threads"]:
        await scene.rival.rest.call("agent_reply", threadId=thread["threadId"], result="Done")
    replies: list[str] = []
    while mail := (await scene.agent.rest.call("agent_inbox", limit=PAGE))["messages"]:
        replies += [reply["messageId"] for reply in mail]
    await scene.call("agent_inbox, many acks", ack=replies)


async def search_widely(scene: Scene) -> None:
    await scene.call("search, the longest", query=words(MAX_TEXT))
    await scene.call("search, every initial", query=" ".join("abcdefghijklmnopqrstuvwxyz0123456789"))


async def paste_the_most(scene: Scene) -> None:
    lines = [f"- [ ] {words(MAX_CHARACTERS // MAX_TASKS - 7)}" for _ in range(MAX_TASKS)]
    await scene.call("import_tasks, the most", text="\n".join(lines))
    rows = [f'{unique()},{unique()},"{words(349).replace(" ", ",")}"' for _ in range(MAX_TASKS)]
    text = "\n".join(["title,project,labels", *rows])
    await scene.call("import_tasks, the most labels", text=text, format="csv")


async def run_many_turns(scene: Scene) -> None:
    running = [unique() for _ in range(1000)]
    await scene.call("next_turn, many running", scene.rival, runnerId="bench", running=running)
    await scene.call("stop_listening", scene.rival, runnerId="bench")


WITH_TOOLS = [write_many_tasks, change_everything, hand_in_the_most, read_the_longest, search_widely]
HARD_STORIES = {"MCP": WITH_TOOLS, "REST": [*WITH_TOOLS, paste_the_most, land_the_most, run_many_turns]}
