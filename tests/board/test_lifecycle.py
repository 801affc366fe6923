"""What stands behind the table: its one writer, the database's constraints, and its page in the manual."""

import re

import pytest

from claimboard.api.lifecycle_page import lifecycle_page
from claimboard.board.core import lifecycle, tasks
from claimboard.board.core.lifecycle import Cause, IllegalMove
from claimboard.board.storage.tables.tasks import Comment, Task
from claimboard.board.timers import claim_timers
from claimboard.cli import prose
from tests.support import ROOT
from tests.support.workspace import refused


@pytest.fixture
def approved(workspace, person, agent, clock):
    """A task whose step is approved, one that depends on it, and a way to let the approval lapse."""
    key = person.add(needsReview=True)
    dependent = person.add(dependsOn=[key])
    lease = agent.claim(key)
    receipt = agent.complete_task(**lease, outcome="Ready", nextStep="Pay invoice 42")
    person.review_task(id=key, receiptId=receipt["receiptId"], decision="accept")

    def lapse():
        clock.advance(hours=72)
        workspace.apply(claim_timers.settle, lease["runId"])

    return key, dependent, lapse


@pytest.mark.parametrize(
    ("hold_up", "status"),
    [
        (lambda person, key: person.update_task(id=key, status="backlog"), "backlog"),
        (lambda person, key: person.add(parent=key), "todo"),
        (lambda person, key: person.update_task(id=key, dependsOn=[person.add()]), "todo"),
    ],
    ids=["in the backlog", "an open subtask", "an unfinished dependency"],
)
def test_a_lapsed_approval_does_not_finish_a_task_that_is_held_up(person, agent, approved, hold_up, status):
    key, dependent, lapse = approved
    hold_up(person, key)
    lapse()
    assert person.status(key) == status
    assert person.get_task(id=key)["approvals"][0]["state"] == "lapsed"
    [notice] = person.get_inbox()["items"]
    assert notice["text"].endswith(f"the task stays in {status}. The step was not taken: Pay invoice 42")
    with refused("blocked"):
        agent.start_task(id=dependent)


def test_the_run_after_a_lapse_is_told_not_to_take_the_step(person, rival, approved):
    key, _, lapse = approved
    person.update_task(id=key, status="backlog")
    lapse()
    person.update_task(id=key, status="todo")
    claim = rival.start_task(id=key)
    assert claim["approval"] is None
    assert "has lapsed: do not take that step" in claim["hint"]
    assert re.search(r"Do not take this step.*\s+Pay invoice 42", prose.briefing(claim))


def test_a_move_that_the_table_lacks_changes_nothing(workspace, person):
    key = person.add(status="backlog")
    with pytest.raises(IllegalMove, match="ACCEPT does not move a task that is backlog"):
        workspace.apply(lambda tx: lifecycle.move(tx, tasks.find(tx, key), Cause.ACCEPT))
    with pytest.raises(TypeError, match=r"tasks\.status is changed by its one writer"):
        workspace.apply(lambda tx: tx.update(Task, tasks.find(tx, key), status="done"))
    assert person.status(key) == "backlog"


@pytest.mark.parametrize(
    ("change", "constraint"),
    [
        ("tasks SET status = 'finished'", "known_task_status"),
        ("tasks SET status = 'doing', assignee_id = NULL", "doing_has_an_assignee"),
        ("tasks SET status = 'todo', assignee_id = created_by", "waiting_has_no_assignee"),
        ("tasks SET status = 'verifying', receipt_id = NULL", "verifying_has_a_receipt"),
        ("runs SET state = 'over', ended_at = 1", "known_run_state"),
        ("runs SET state = 'stale', ended_at = NULL", "run_is_live_until_it_ends"),
        ("questions SET state = 'shut'", "known_question_state"),
        ("approvals SET state = 'spent'", "known_approval_state"),
    ],
)
def test_the_database_refuses_a_state_that_cannot_be(workspace, agent, approved, change, constraint):
    agent.request_input(**agent.claim(approved[0]), question="Which account?")
    with pytest.raises(Exception, match=constraint):
        workspace.apply(lambda tx: tx.run(f"UPDATE {change} WHERE workspace_id = :workspace"))


def test_a_column_that_the_table_lacks_is_refused(workspace, person):
    task = workspace.apply(tasks.find, person.add())
    comment = {"task_id": task.id, "author_id": person.id, "text": "Kept"}
    for write in (
        lambda tx: tx.insert(Comment, **comment, txet="Lost"),
        lambda tx: tx.insert_many(Comment, [comment, comment | {"txet": "Lost"}]),
        lambda tx: tx.update(Task, task, txet="Lost"),
    ):
        with pytest.raises(TypeError, match="has no column txet"):
            workspace.apply(write)
    assert person.get_task(id=task.id)["comments"] == []


def test_the_manual_shows_the_table():
    assert (ROOT / "docs/lifecycle.md").read_text() == lifecycle_page(), "run `make docs`"
