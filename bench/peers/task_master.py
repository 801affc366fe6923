"""Task Master: one JSON file. A subtask stands for a progress report, since its own notes need a model."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

from bench.client import Mcp
from bench.peers.files import FileProduct
from bench.peers.packages import MODULES
from bench.product import DESCRIPTION, PROGRESS, Worker, title
from bench.report import Timings

SERVER = MODULES / "task-master-ai/dist/mcp-server.js"
SETTINGS = {"TASK_MASTER_TOOLS": "all", "TASKMASTER_SKIP_AUTO_UPDATE": "1"}


@dataclass
class TaskMasterWorker(Worker):
    mcp: Mcp
    project: Path

    async def cycle(self, number: int, timings: Timings) -> None:
        async def call(step: str, tool: str, **arguments: str) -> None:
            await timings.time(step, self.mcp.call(tool, projectRoot=str(self.project), **arguments))

        await call("next", "next_task")
        await call("claim", "set_task_status", id=str(number), status="in-progress")
        for note in PROGRESS:
            await call("progress", "add_subtask", id=str(number), title=note, status="done")
        await call("complete", "set_task_status", id=str(number), status="done")


class TaskMaster(FileProduct):
    name = "Task Master"

    @property
    def _tasks_file(self) -> Path:
        return self.project / ".taskmaster/tasks/tasks.json"

    async def new_board(self, tasks: int, clients: int) -> list[Worker]:
        self.new_project()
        self._tasks_file.parent.mkdir(parents=True)
        (self.project / ".taskmaster/config.json").write_text(
            json.dumps({"global": {"anonymousTelemetry": False}})
        )
        common = {"description": DESCRIPTION, "status": "pending", "priority": "medium", "dependencies": []}
        rows = [{"id": number, "title": title(number), **common} for number in range(1, tasks + 1)]
        self._tasks_file.write_text(json.dumps({"master": {"tasks": rows, "metadata": {}}}, indent=2))
        # Each call names its project, so the processes, which are slow to start, serve every board.
        missing = range(len(self.sessions), clients)
        await asyncio.gather(*(self.open_session("node", SERVER, **SETTINGS) for _ in missing))
        return [TaskMasterWorker(session, self.project) for session in self.sessions[:clients]]

    async def count_done(self) -> int:
        return sum(
            task["status"] == "done" for task in json.loads(self._tasks_file.read_text())["master"]["tasks"]
        )
