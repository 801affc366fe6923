"""No call of delegation does more work as the board grows. Work is counted in SQLite's steps, not in time."""

from collections import Counter
from contextlib import closing

import pytest
from sqlalchemy import event

from claimboard.board.basics.settings import Settings
from claimboard.board.delegation import mailboxes
from claimboard.board.service import Board
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.delegation import Message, Thread, Tree, Turn
from claimboard.board.storage.tables.members import Member
from tests.support.delegation import Runner, trigger
from tests.support.templates import with_schema
from tests.support.workspace import Workspace, refused


class CountingBoard(Board):
    def __init__(self, settings, clock):
        super().__init__(settings, clock)
        self.steps, self._operation = Counter(), None
        event.listen(
            self.database.engine, "connect", lambda sqlite, _: sqlite.set_progress_handler(self._step, 1)
        )

    def perform(self, caller, name, arguments):
        self._operation = name
        try:
            return super().perform(caller, name, arguments)
        finally:
            self._operation = None

    def _step(self):
        if self._operation:
            self.steps[self._operation] += 1

    def steps_of(self, scenario, *arguments):
        self.steps = Counter()
        scenario(*arguments)
        return self.steps.copy()


@pytest.fixture
def workspace(tmp_path, clock):
    with closing(CountingBoard(with_schema(Settings(data_dir=tmp_path, database_url=None)), clock)) as board:
        yield Workspace(board)


def add_history(tx, workspace, size):
    """That many agents, and finished trees, threads and turns, whose replies the person has never read."""
    person, rival = workspace.person.id, workspace.rival.id
    agents, trees, threads, turns = (
        [new_id(prefix) for _ in range(size)] for prefix in ("agt", "tre", "thr", "trn")
    )
    tx.insert_many(Member, [{"id": id, "kind": "agent", "name": id, "name_key": id} for id in agents])
    tx.insert_many(Tree, [{"id": id, "started_by": person, "from_person": True, "budget": 2} for id in trees])
    closed = {"sender_id": person, "recipient_id": rival, "depth": 1, "text": "Old", "closed_at": tx.now}
    closed |= {"state": "answered"}
    tx.insert_many(
        Thread, [closed | {"id": id, "tree_id": tree} for id, tree in zip(threads, trees, strict=True)]
    )
    tx.insert_many(Message, [{"recipient_id": person, "thread_id": id, "kind": "reply"} for id in threads])
    ended = {
        "agent_id": rival,
        "kind": "request",
        "runner_credential_id": "",
        "lapses_at": 0,
        "ended_at": tx.now,
    }
    tx.insert_many(Turn, [ended | {"id": id, "credential_id": id} for id in turns])


def delegate_in_every_way(workspace):
    person, agent, rival = workspace.person, workspace.agent, workspace.rival
    runner, passing = Runner(workspace, rival), workspace.member("agent", "passing")
    person.send_message(recipient=rival.id, text="Please look", taskId=person.add())
    turn = runner.next()
    child = trigger(turn.command, agent, deferReply=True)
    turn.renew()
    turn.end()
    agent.agent_inbox()
    agent.agent_reply(threadId=child, result="Part")
    runner.next().end("Whole")
    runner.next(tasks=True).end("Done")

    sent = person.send_message(recipient=passing.id, text="Hello")
    person.agent_thread(threadId=sent["threadId"], cancel=True)
    person.list_threads(member=rival.id, limit=5)
    person.list_threads(member=rival.id, treeId=sent["treeId"])
    person.list_trees(limit=5)
    person.agent_list(limit=5)
    person.get_tree(treeId=sent["treeId"])
    person.cancel_tree(treeId=sent["treeId"])
    person.add_budget(treeId=sent["treeId"], runs=1)
    person.remove_agent(id=passing.id)


def grown(before, after):
    return {name: (before[name], steps) for name, steps in after.items() if steps > before[name] * 1.5}


def test_history_and_other_agents_cost_no_call_anything(workspace):
    workspace.apply(add_history, workspace, 10)
    before = workspace.board.steps_of(delegate_in_every_way, workspace)
    workspace.apply(add_history, workspace, 2000)
    after = workspace.board.steps_of(delegate_in_every_way, workspace)
    assert before["next_turn"] > 0
    assert grown(before, after) == {}


def test_a_runner_passes_over_a_spent_trees_tasks_only_once(workspace):
    person, runner = workspace.person, Runner(workspace, workspace.rival)

    def look():
        with refused("nothing_ready"):
            workspace.rival.start_turn()

    steps = []
    for size in (2, 200):
        tree = person.send_message(recipient=workspace.rival.id, text="Plan")["treeId"]
        runner.next().command.create_tasks(tasks=[{"title": "Part"}] * size)
        person.cancel_tree(treeId=tree)
        look()
        steps.append(workspace.board.steps_of(look))
    assert grown(*steps) == {}


def test_postgresql_does_not_read_one_mailbox_through_anothers_mail(postgres, tmp_path):
    with closing(
        Board(Settings(data_dir=tmp_path, database_url=postgres.new_database(migrated=True)))
    ) as board:
        workspace = Workspace(board)
        workspace.apply(add_history, workspace, 500)
        workspace.apply(lambda tx: tx.run("ANALYZE messages"))
        rows_read = "SELECT pg_stat_get_xact_tuples_returned(CAST('messages_pk' AS regclass))"
        with board.transaction(workspace.agent.caller) as tx:
            before = tx.value(rows_read)
            for _ in range(20):  # Only a statement that is repeated gets one plan for all callers.
                assert mailboxes.oldest(tx, ("new",), 10) == []
            assert tx.value(rows_read) - before < 500


def test_finished_subtasks_cost_their_parent_nothing(workspace):
    person = workspace.person
    parent = person.add()

    def finish_one():
        person.update_task(id=person.add(parent=parent), status="done")

    steps = []
    for size in (2, 200):
        for task in person.create_tasks(tasks=[{"title": "Part", "parent": parent}] * size)["tasks"]:
            person.update_task(id=task["id"], status="done")
        steps.append(workspace.board.steps_of(finish_one))
    assert "update_task" in steps[0].keys() - grown(*steps)
