"""Stories that take a change from a turn to the base. They tell the server what a runner would, and run no git."""

from typing import Any

from bench.extremes import words
from bench.product import OUTCOME
from bench.scene import Scene
from claimboard.board.code.verifying import LONGEST_LOG, LONGEST_PATCH, MOST_FILES
from claimboard.workflows.landing import MOST_IN_A_BATCH
from tests.support.landing import new_hash

PROJECT = "repository"
TIP = new_hash()


async def _verified(scene: Scene, label: str, **found: Any) -> str:
    created = await scene.untimed("create_tasks", tasks=[{"title": "A change", "project": PROJECT}])
    key: str = created["tasks"][0]["key"]
    call = scene.agent.rest.call
    turn = await call("start_turn", id=key, repository=PROJECT)
    work = {"branch": f"claimboard/{key}-1", "head": new_hash()}
    await scene.call("report_work", turnId=turn["turnId"], work=work)
    await call("end_turn", turnId=turn["turnId"], ending="finished", output=OUTCOME, work=work)
    turn = await scene.call("start_turn, to verify", id=key, repository=PROJECT, verify=True)
    await scene.call(
        label, turnId=turn["turnId"], result="passed", base=TIP, reviewAll=False, **work, **found
    )
    return key


async def _take_a_batch(scene: Scene) -> Any:
    arguments = {
        "runnerId": "lander",
        "repository": PROJECT,
        "busy": ["command", "verify"],
        "waitSeconds": 45,
    }
    return (await scene.agent.rest.call("next_turn", **arguments))["turn"]


async def _land(scene: Scene, label: str) -> None:
    turn = await _take_a_batch(scene)
    await scene.call("clear_landing", turnId=turn["turnId"], tip=TIP)
    landed = [{"receiptId": each["receiptId"], "commit": new_hash()} for each in turn["batch"]["changes"]]
    await scene.call(label, turnId=turn["turnId"], outcome="landed", tip=TIP, landed=landed)


async def land_mend_and_revert(scene: Scene) -> None:
    await scene.call("update_project", name=PROJECT, runners=[scene.agent.id])
    files = [{"path": "shop.py", "status": "modified", "added": 1}]
    key = await _verified(scene, "report_verification", files=files, patch=OUTCOME)
    await scene.call("get_diff", id=key)
    turn = await _take_a_batch(scene)
    await scene.agent.rest.call("report_landing", turnId=turn["turnId"], outcome="rewritten", tip=TIP)
    await scene.call("resume_landing", name=PROJECT)
    await _land(scene, "report_landing")
    revert = (await scene.call("revert_task", id=key))["task"]["key"]
    await scene.call("land_commit", id=revert, commit=new_hash())
    await scene.untimed("update_task", id=revert, status="dropped")


async def land_the_most(scene: Scene) -> None:
    files = [{"path": words(1000), "oldPath": words(1000), "status": "renamed"} for _ in range(MOST_FILES)]
    found = {"files": files, "patch": words(LONGEST_PATCH), "sincePatch": words(LONGEST_PATCH)}
    for _ in range(MOST_IN_A_BATCH):
        key = await _verified(scene, "report_verification, the most", log=words(LONGEST_LOG), **found)
    await scene.call("get_diff, the most", id=key)
    await _land(scene, "report_landing, a whole batch")
