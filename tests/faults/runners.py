"""Two real runners of one agent, in a workspace where an approved step is always on its way to them.

Their commands write one journal, so the order of its lines is the order in which they worked.
"""

import json

import psutil

from tests.faults.actors import Agent, Person
from tests.faults.history import Command
from tests.support.shell import Shell
from tests.support.waiting import eventually

LABEL = "approved"
# It works for about two seconds, so it is still at work when its runner's turn is handed on.
SCRIPT = """
cat > "input-$$"
for _ in $(seq 20); do echo "$$ $RUNNER" >> journal; sleep 0.1; done
echo "Taken by $$"
"""


class Foreman(Person):
    """Has a step proposed, approves it, and approves it again whenever it comes back."""

    PATIENCE = 1

    def habits(self):
        return {self.see_to_the_step: 1}

    def see_to_the_step(self):
        self.work_on_the_inbox(decisions=["accept"])
        counts = self.call("get_board_state").answer["counts"]
        if not any(counts.get(status) for status in ("todo", "doing", "review")):
            [task] = self.call("create_tasks", tasks=[{"title": self.words(), "needsReview": True}]).answer[
                "tasks"
            ]
            proposer = self.crew.proposer
            proposer.start(id=task["id"])
            proposed = proposer.call(
                "complete_task", **proposer.lease, outcome=self.words(), nextStep=self.words()
            )
            self.call(
                "update_task", id=task["id"], **{"labels": [LABEL]} if proposed.ok else {"status": "dropped"}
            )


class Runners(Shell):
    """A crew, as far as the run is concerned."""

    def __init__(self, folder, urls, workspace, history, connect, chance):
        folder.mkdir()
        super().__init__(folder, urls[0])
        self.workspace, self.history, self.claimed, self._urls = workspace, history, [], urls
        self.proposer = Agent(self, workspace.agent, connect(workspace.agent), chance())
        self.actors = [Foreman(self, workspace.person, connect(workspace.person), chance())]
        self._journal = folder / "journal"
        self._journal.touch()
        self._processes = [self._start(number) for number in range(2)]

    def _start(self, number):
        options = ("--tasks", "--label", LABEL, "--json-input")
        url = self._urls[number % len(self._urls)]
        return self.runner(self.workspace.agent, SCRIPT, *options, RUNNER=str(number), CLAIMBOARD_URL=url)

    def supervise(self):
        for number, process in enumerate(self._processes):
            if process.poll() is not None:
                self._processes[number] = self._start(number)

    def await_a_step(self):
        """Gives the runner whose command has just begun an approved step."""
        known = {pid for pid, _ in self._lines()}

        def begun():
            self.supervise()
            return [
                line for line in self._lines() if line[0] not in known and self._command(line[0]).approval
            ]

        return psutil.Process(self._processes[int(eventually(begun, 180)[-1][1])].pid)

    def work(self):
        """The command that did each moment of work, in order."""
        lines = self._lines()
        commands = {pid: self._command(pid) for pid in {pid for pid, _ in lines}}
        return [commands[pid] for pid, _ in lines]

    def _lines(self):
        return [line.split() for line in self._journal.read_text().split("\n")[:-1]]

    def _command(self, pid):
        claim = json.loads((self.home / f"input-{pid}").read_text())["claim"]
        return Command(pid, claim["task"]["id"], claim.get("approval"))
