"""Shorthand for delegation, and a stand-in for a runner that makes a runner's calls and starts no command."""

from tests.support.workspace import holder_of


def trigger(sender, recipient, task="Please help", **options):
    return sender.agent_trigger(recipient=recipient.id, task=task, **options)["threadId"]


def outcomes(member):
    """Reads the member's new mail, and gives each reply's thread and outcome."""
    mail = member.agent_inbox(limit=200)["messages"]
    return [(message["threadId"], message["outcome"]) for message in mail if message["kind"] == "reply"]


def notices(person):
    return [item for item in person.get_inbox()["items"] if item["kind"] == "notice"]


class Turn(dict):
    """The turn's JSON. `turn.command` calls with the turn's own token."""

    def __init__(self, runner, fields):
        super().__init__(fields)
        self._runner, self.id = runner, fields["turnId"]
        self.command = holder_of(runner.board, fields["token"])

    def renew(self):
        return self._runner.agent.renew_turn(turnId=self.id)["stop"]

    def end(self, output="", ending="finished"):
        self._runner.running.discard(self.id)
        return self._runner.agent.end_turn(turnId=self.id, ending=ending, output=output)["outcome"]


class Runner:
    def __init__(self, workspace, agent, id="runner"):
        self.board, self.agent, self.id, self.running = workspace.board, agent, id, set()

    def next(self, **options):
        turn = self.agent.next_turn(runnerId=self.id, running=sorted(self.running), **options)["turn"]
        if turn is None:
            return None
        self.running.add(turn["turnId"])
        return Turn(self, turn)
