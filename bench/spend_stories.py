"""A story about what a run costs, and about stopping the work."""

from bench.scene import Scene
from bench.seeding import BUSY
from tests.support.workspace import lease_of


async def spend_limit_and_pause(scene: Scene) -> None:
    await scene.call("set_spend_limit", usdPerDay=10**6, usdPerTask=10**6)
    lease = lease_of(await scene.agent.rest.call("start_task", id=BUSY))
    await scene.call("report_usage", scene.agent, **lease, model="claude-sonnet-4-5", inputTokens=1000)
    await scene.agent.rest.call("release_task", **lease)
    await scene.untimed("update_task", id=BUSY, status="backlog")
    await scene.untimed("update_task", id=BUSY, status="todo")
    await scene.call("get_usage, by task", by="task", since="2020-01-01")
    project = (await scene.untimed("get_board_state", limit=0))["projects"][0]
    await scene.call("pause_work", project=project)
    await scene.call("get_my_work, past a paused project")
    await scene.call("resume_work", project=project)
    await scene.untimed("set_spend_limit", usdPerDay=None, usdPerTask=None)
    await scene.call("mark_summary_read")
    await scene.call("set_daily_summary", at="08:00")
    await scene.untimed("set_daily_summary")
