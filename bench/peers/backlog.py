"""Backlog.md: a Markdown file for each task, in a project without git."""

import asyncio
import subprocess
from dataclasses import dataclass

from bench.client import Mcp
from bench.peers.files import FileProduct
from bench.peers.packages import MODULES
from bench.product import DESCRIPTION, OUTCOME, PROGRESS, Worker, title
from bench.report import Timings
from tests.support.sandbox import clean_environment

PROGRAM = MODULES / "backlog.md-linux-x64/backlog"


@dataclass
class BacklogWorker(Worker):
    mcp: Mcp

    async def cycle(self, number: int, timings: Timings) -> None:
        async def edit(step: str, **changes: object) -> None:
            await timings.time(step, self.mcp.text("task_edit", id=f"TASK-{number}", **changes))

        await timings.time("next", self.mcp.text("task_list", status="To Do", limit=5))
        await edit("claim", status="In Progress", assignee=["agent"])
        for note in PROGRESS:
            await edit("progress", notesAppend=[note])
        await edit("complete", status="Done", finalSummary=OUTCOME)


class Backlog(FileProduct):
    name = "Backlog.md"

    def _run(self, *arguments: str) -> None:
        env = clean_environment(self.home)
        subprocess.run([PROGRAM, *arguments], cwd=self.project, env=env, check=True, capture_output=True)

    async def new_board(self, tasks: int, clients: int) -> list[Worker]:
        await self.close_sessions()
        self.new_project()
        self._run("init", "bench", "--no-git", "--defaults", "--integration-mode", "none")
        # It writes the first task itself; the rest are copies, because each `task create` reads them all.
        self._run("task", "create", title(1), "--description", DESCRIPTION)
        [first] = self.project.glob("backlog/tasks/*.md")
        text = first.read_text()
        for number in range(2, tasks + 1):
            copy = text.replace("TASK-1", f"TASK-{number}").replace(title(1), title(number))
            first.with_name(first.name.replace("1", str(number))).write_text(copy)
        await asyncio.gather(*(self.open_session(PROGRAM, "mcp", "start") for _ in range(clients)))
        return [BacklogWorker(session) for session in self.sessions]

    async def count_done(self) -> int:
        return sum("\nstatus: Done\n" in task.read_text() for task in self.project.glob("backlog/tasks/*.md"))
