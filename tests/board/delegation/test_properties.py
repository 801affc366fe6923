"""Random traffic between chats and runners, after which nothing may hang, repeat or have overspent."""

import json
import random
from collections import Counter
from contextlib import closing

import pytest

from claimboard.board.service import Board
from claimboard.board.timers import thread_timers
from claimboard.cli.client import Refused
from tests.support.delegation import Runner, trigger
from tests.support.workspace import Workspace

STEPS = 220
BUDGET = 12


class Traffic:
    def __init__(self, workspace, clock, seed):
        self.workspace, self.clock, self.random = workspace, clock, random.Random(seed)
        self.agents = [workspace.agent, workspace.rival, workspace.member("agent", "third")]
        self.runners = [Runner(workspace, agent, id) for agent in self.agents[1:] for id in "ab"]
        self.threads, self.turns = [], []
        self.new, self.seen, self.refusals = Counter(), {}, Counter()

    def step(self):
        weights = {self.send: 3, self.delegate: 8, self.read: 3, self.reply: 3, self.begin: 8, self.end: 5}
        weights |= {self.renew: 1, self.kill: 1, self.cancel: 0.5, self.wait: 1.5}
        try:
            self.random.choices(list(weights), list(weights.values()))[0]()
        except Refused as refusal:
            self.refusals[refusal.body["error"]] += 1

    def some(self, items, among_last=6):
        if not items:
            raise Refused({"error": "nothing to choose", "message": "", "hint": ""})
        return self.random.choice(items[-among_last:])

    def send(self, sender=None):
        recipient = self.some(self.agents)
        thread = trigger(sender or self.some(self.agents), recipient, deferReply=self.random.random() < 0.6)
        self.threads.append((thread, recipient))

    def delegate(self):
        self.send(self.some(self.turns, 2).command)

    def note(self, messages):
        self.seen |= {(message["threadId"], message["kind"]): message["outcome"] for message in messages}

    def read(self, agent=None):
        agent = agent or self.some(self.agents)
        messages = agent.agent_inbox(limit=2)["messages"]
        self.new.update(message["messageId"] for message in messages)
        self.note(messages)
        return messages

    def reply(self):
        thread, recipient = self.some(self.threads)
        how = self.some([{"result": "Done"}, {"result": ""}, {"failed": True}, {"working": True}])
        recipient.agent_reply(threadId=thread, **how)

    def begin(self):
        if turn := self.some(self.runners).next():
            self.turns.append(turn)
            self.note(turn["messages"])

    def end(self):
        turn = self.some(self.turns)
        self.turns.remove(turn)
        turn.end("Output", self.some(["finished"] * 3 + ["crashed", "overran", "stopped"]))

    def renew(self):
        self.some(self.turns).renew()

    def kill(self):
        self.some(self.runners).running.clear()

    def cancel(self):
        self.workspace.person.agent_thread(threadId=self.some(self.threads)[0], cancel=True)

    def wait(self):
        self.clock.advance(self.some([7, 7, 7, 7, 700, 1300]))
        self.workspace.apply(thread_timers.settle, self.some(self.threads)[0])

    def fall_silent(self):
        """Only timers run: once for the pickups, and once for each level that was deferred."""
        for _ in range(5):
            self.clock.advance(hours=73)
            for thread in self.workspace.rows(f"{thread_timers.OPEN_THREADS} AND workspace_id = :workspace"):
                self.workspace.apply(thread_timers.settle, thread.id)


@pytest.fixture(scope="module")
def frugal_board(board, clock):
    with closing(Board(board.settings.model_copy(update={"run_budget": BUDGET}), clock)) as frugal:
        yield frugal


@pytest.mark.parametrize("seed", range(2))
def test_every_thread_closes_once_and_its_sender_is_told(frugal_board, clock, seed):
    workspace = Workspace(frugal_board)
    traffic = Traffic(workspace, clock, seed)
    for _ in range(STEPS):
        traffic.step()
    traffic.fall_silent()

    threads = {row.id: row for row in workspace.rows("SELECT * FROM threads WHERE workspace_id = :workspace")}
    assert sorted(threads) == sorted(thread for thread, _ in traffic.threads)
    closings = workspace.rows(
        "SELECT data FROM events WHERE workspace_id = :workspace AND type = 'thread.closed'"
    )
    assert sorted(json.loads(event.data)["threadId"] for event in closings) == sorted(threads)

    for agent in traffic.agents:
        while traffic.read(agent):
            pass
    assert set(traffic.new.values()) == {1}
    for thread in threads.values():
        assert traffic.seen[thread.id, "reply"] == thread.state
        assert thread.depth == (threads[thread.parent_id].depth + 1 if thread.parent_id else 1) <= 3
    sizes = Counter(thread.tree_id for thread in threads.values())
    for tree in workspace.rows("SELECT * FROM trees WHERE workspace_id = :workspace"):
        assert tree.spent == 2 * sizes[tree.id] <= BUDGET
    assert traffic.refusals["budget_exhausted"] + traffic.refusals["depth_exceeded"] > 0
