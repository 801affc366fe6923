"""The lifecycle's table as a model: it follows a workspace's log, and objects to any move that should not be."""

import json
from contextlib import contextmanager

from claimboard.board.core.lifecycle import Cause
from claimboard.cli.client import Refused

# What a deadline may cause, to any task, in the course of any call.
BY_TIME = {Cause.GIVE_BACK, Cause.GET_STUCK, Cause.LAPSE, Cause.LAPSE_MIDWAY, Cause.HALT_MIDWAY}


class Model:
    """It knows tasks by their keys, and learns their links only from the calls that made them."""

    def __init__(self, workspace):
        self.workspace, self.status, self.parent, self.depends_on = workspace, {}, {}, {}
        self.asking, self.walked = set(), set()
        self._last_event, self._key = 0, {}

    def add(self, created, status, parent, depends_on):
        key = self._key[created["id"]] = created["key"]
        self.status[key], self.parent[key], self.depends_on[key] = status, parent, depends_on

    def has_open_subtasks(self, key):
        subtasks = [other for other, parent in self.parent.items() if parent == key]
        return any(self.status[other] not in ("done", "dropped") for other in subtasks)

    def is_ready(self, key):
        return (
            self.status[key] == "todo"
            and key not in self.asking
            and all(self.status[other] == "done" for other in self.depends_on[key])
            and not self.has_open_subtasks(key)
            and not any(map(self._holds_back, self._ancestors(key)))
        )

    def _ancestors(self, key):
        parent = self.parent[key]
        return [parent, *self._ancestors(parent)] if parent else []

    def _holds_back(self, key):
        passed_down = [other for other in self.depends_on[key] if key not in self._ancestors(other)]
        return self.status[key] in ("backlog", "dropped") or any(
            self.status[o] != "done" for o in passed_down
        )

    @contextmanager
    def expecting(self, key, *causes, optional=False):
        """The block's call moves that task once, by one of these causes. If it is refused, only time moves any.

        With no key it may be any task.
        """
        try:
            yield
        except Refused:
            assert self._follow() == [], "a refused call moved a task"
            raise
        moves = self._follow()
        assert len(moves) == bool(causes) or (optional and not moves), f"expected {causes}, not {moves}"
        assert all(cause in causes and key in (None, moved) for moved, cause in moves), (key, causes, moves)

    def _follow(self):
        """Takes each step that was logged, and gives those that time did not cause."""
        logged = self.workspace.rows(
            "SELECT * FROM events WHERE workspace_id = :workspace AND id > :last ORDER BY id",
            last=self._last_event,
        )
        moves = []
        for event in logged:
            self._last_event, key, facts = event.id, self._key.get(event.task_id), json.loads(event.data)
            if event.type.startswith("question."):
                opens = event.type in ("question.asked", "question.reopened")
                (self.asking.add if opens else self.asking.remove)(key)
            if event.type == "task.moved":
                cause = Cause[facts["cause"].upper()]
                self._move(key, cause)
                if event.actor_id or cause not in BY_TIME:
                    moves.append((key, cause))
        return moves

    def _move(self, key, cause):
        before = self.status[key]
        assert before in cause.sources, f"{cause.name} moved a task that was {before}"
        if cause in (Cause.CLAIM, Cause.LAPSE):
            assert self.is_ready(key), f"{cause.name} moved a task that was not ready"
        if cause in (Cause.FINISH, Cause.AWAIT_SUBTASKS):
            assert self.has_open_subtasks(key) == (cause is Cause.AWAIT_SUBTASKS), f"{cause.name} was wrong"
        self.status[key] = cause.target
        self.walked.add((before, cause))
