"""All that uses a timer follows from its declaration."""

from dataclasses import replace

import pytest

from claimboard.activities.registry import MESSAGES
from claimboard.board.timers.timelines import TIMELINES
from claimboard.board.timers.timer import Timer
from claimboard.workflows.claim import ClaimState
from claimboard.workflows.messages import Deadline


def test_each_timer_is_a_deadline_of_its_workflow():
    declared = {kind: {timer.name for timer in timeline.timers} for kind, timeline in TIMELINES.items()}
    assert declared == {kind: set(message.deadlines()) for kind, message in MESSAGES.items()}


def test_a_new_timer_is_told_keeps_its_subject_open_falls_due_and_is_settled(workspace, clock):
    class Longer(ClaimState):
        forget_at: Deadline = None

    def forget(tx, id):
        tx.run("UPDATE runs SET end_reason = NULL WHERE id = :id AND ended_at + 60 <= :now", id=id)

    deadlines = "SELECT id, workspace_id, ended_at + 60 AS due_at FROM runs WHERE end_reason IS NOT NULL"
    claims = TIMELINES["claim"]
    claims = replace(claims, timers=(*claims.timers, Timer("forget_at", deadlines, forget)))
    lease = workspace.agent.claim(workspace.person.add())
    workspace.agent.release_task(**lease, reason="Too hard")

    def standing():
        state = Longer(**workspace.apply(claims.state, lease["runId"]))
        listed = [
            lease["runId"] in {row.id for row in workspace.rows(query, before=clock.now)}
            for query in (claims.open_subjects, claims.overdue_subjects)
        ]
        return state.is_open, *listed

    assert standing() == (True, True, False)
    clock.advance(60)
    assert standing() == (True, True, True)
    workspace.apply(claims.settle, lease["runId"])
    assert standing() == (False, False, False)


@pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("timeline", TIMELINES.values(), ids=TIMELINES)
def test_no_timer_reads_more_than_it_must(workspace, timeline):
    def plan(query):
        return [step.detail for step in workspace.rows(f"EXPLAIN QUERY PLAN {query}", id="any", before=0)]

    of_one = [
        step for step in plan(timeline._next_deadlines) if step != "SEARCH uptimes"
    ]  # For its last row.
    assert [step for step in of_one if step.startswith(("SCAN", "SEARCH")) and "id=?" not in step] == [
        "SCAN CONSTANT ROW"
    ]
    for query in filter(None, (timeline.open_subjects, timeline.overdue_subjects)):
        assert not [step for step in plan(query) if step.startswith("SCAN") and "INDEX" not in step]
