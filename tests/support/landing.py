"""A runner that has no git: it tells the server what a real one would, so that the rules can be tested quickly."""

import secrets

from claimboard.board.code import batches
from claimboard.board.timers.landing_timers import LANDINGS
from tests.support.workspace import lease_of


def new_hash():
    return secrets.token_hex(20)


class PretendRunner:
    def __init__(self, workspace, agent=None, project="shop"):
        self.workspace, self.agent, self.project = workspace, agent or workspace.agent, project
        self.id = workspace.person.update_project(name=project, runners=[self.agent.id])["project"]["id"]
        self.tip = new_hash()

    def add(self, title="A task", **fields):
        return self.workspace.person.add(title, project=self.project, **fields)

    def start(self, key):
        return self.agent.start_turn(id=key, repository=self.project)

    def pushed(self, turn):
        claim = turn["claim"]
        return {"branch": f"claimboard/{claim['task']['key']}-{claim['attempt']}", "head": new_hash()}

    def work(self, key, **receipt):
        """A whole turn that leaves a commit, which it gives."""
        turn = self.start(key)
        if receipt:
            self.agent.complete_task(**lease_of(turn["claim"]), **{"outcome": "Done"} | receipt)
        work = self.pushed(turn)
        self.agent.end_turn(turnId=turn["turnId"], ending="finished", output="Done", work=work)
        return work

    def next(self, **arguments):
        return self.agent.next_turn(**{"runnerId": "pretend", "repository": self.project} | arguments)["turn"]

    def verify(self, key, result="passed", **found):
        turn = self.agent.start_turn(id=key, repository=self.project, verify=True)
        return self.report_verification(turn, result, **found)

    def report_verification(self, turn, result="passed", **found):
        job = turn["verification"]
        head = new_hash() if job["reverts"] else job["commit"].ljust(40, "0")
        usual = {"base": self.tip, "tip": self.tip, "head": head, "branch": job["branch"], "reviewAll": False}
        usual |= {"files": [{"path": "a.py", "status": "added"}], "patch": "+a"}
        return self.agent.report_verification(turnId=turn["turnId"], result=result, **usual | found)[
            "outcome"
        ]

    def queue(self, **fields):
        """A new task whose change waits to land."""
        key = self.add(**fields)
        self.work(key)
        assert self.verify(key) == "landing"
        return key

    def take_batch(self, most=16):
        """As if the workflow had offered one."""
        self.workspace.apply(batches.offer, self.id, most)
        return self.next(busy=["command", "verify"])

    def report(self, turn, outcome="landed", conflicting=(), **more):
        entries = turn["batch"]["changes"]
        tried = [each["receiptId"] for each in entries if each["key"] not in conflicting]
        conflicts = [
            {"receiptId": each["receiptId"], "paths": ["a.py"]}
            for each in entries
            if each["key"] in conflicting
        ]
        landed = [{"receiptId": id, "commit": new_hash()} for id in tried if outcome == "landed"]
        if landed:
            assert self.agent.clear_landing(turnId=turn["turnId"], tip=self.tip)["go"]
            self.tip = landed[-1]["commit"]
        found = {"tip": self.tip, "tried": tried, "conflicts": conflicts, "landed": landed} | more
        return self.agent.report_landing(turnId=turn["turnId"], outcome=outcome, **found)["outcome"]

    def land(self, outcome="landed", most=16, **more):
        return self.report(self.take_batch(most), outcome, **more)

    def run_timers(self):
        self.workspace.apply(LANDINGS.settle, self.id)


def keys(turn):
    return [each["key"] for each in turn["batch"]["changes"]]
