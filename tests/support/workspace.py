"""A fresh workspace whose members call operations as methods, in this process or over REST."""

import uuid
from contextlib import contextmanager

import pytest

from claimboard.board.authentication import admin, credentials
from claimboard.board.basics.refusals import Refusal
from claimboard.cli.client import Refused


class Clock:
    """Stands still until a test moves it."""

    def __init__(self):
        self.now = 1_900_000_000.0

    def __call__(self):
        return self.now

    def advance(self, seconds=0, *, minutes=0, hours=0):
        """In whole microseconds, which is all that an export keeps."""
        self.now = round(self.now + seconds + minutes * 60 + hours * 3600, 6)


class Member:
    """`member.start_task(id="T-1")` gives the operation's JSON, or raises Refused."""

    def __init__(self, caller, token, call):
        self.caller, self.id, self.name, self.token, self.call = caller, caller.id, caller.name, token, call

    def __getattr__(self, operation):
        return lambda **arguments: self.call(operation, **arguments)

    def add(self, title="A task", **fields):
        """Creates one task and returns its key."""
        return self.create_tasks(tasks=[{"title": title, **fields}])["tasks"][0]["key"]

    def claim(self, id=None):
        """Starts a task and returns the arguments that prove it: `agent.complete_task(**lease, outcome=...)`."""
        return lease_of(self.start_task(id=id))

    def status(self, id):
        return self.get_task(id=id)["task"]["status"]


def holder_of(board, token, call=None):
    """The member whom a token stands for. Without `call`, they call the board in this process."""
    with board.transaction(None, write=False) as tx:
        caller = credentials.identify(tx, token, tx.now)

    def in_process(operation, /, **arguments):
        try:
            return board.perform(caller, operation, arguments).model_dump(mode="json")
        except Refusal as refusal:
            raise Refused(refusal.as_json()) from None

    return Member(caller, token, call or in_process)


def lease_of(claim):
    return {"runId": claim["runId"], "leaseToken": claim["leaseToken"]}


class Workspace:
    """Has an owner, `person`, and two agents, `agent` and `rival`. `connect` makes a token's way of calling."""

    def __init__(self, board, connect=None, name=None):
        self.board, self._connect = board, connect
        self.name = name or f"test-{uuid.uuid4().hex[:12]}"
        self.person = self.member("person", "owner")
        self.agent = self.member("agent", "agent")
        self.rival = self.member("agent", "rival")
        self.id = self.person.caller.workspace_id

    def member(self, kind, name):
        """A new token each time, for a member who is created if missing."""
        token = admin.token_for(self.board, self.name, kind, name)
        return holder_of(self.board, token, self._connect and self._connect(token))

    def apply(self, rule, *arguments):
        """Runs a rule as a timer's activity would."""
        with self.board.transaction(self.id) as tx:
            return rule(tx, *arguments)

    def rows(self, statement, **values):
        with self.board.transaction(self.id, write=False) as tx:
            return tx.all(statement, **values)


@contextmanager
def refused(code):
    """Expects a refusal, and yields a dict that holds its JSON once the block has ended."""
    body = {}
    with pytest.raises(Refused) as raised:
        yield body
    body.update(raised.value.body)
    assert body["error"] == code, body
    assert body["message"]
    assert body["hint"]
