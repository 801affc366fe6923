import json

import pytest
from pydantic_core import to_json

from claimboard.board.calls import long_answers
from claimboard.board.catalog import TOOLS
from tests.support.workspace import refused


@pytest.fixture
def cut(board, agent):
    """Makes a call as the MCP door does, and gives its shortened answer."""

    def call(name, most_bytes=11_000, **arguments):
        answer = agent.call(name, **arguments)
        shortened, rest = long_answers.shorten(agent.id, TOOLS[name], arguments, answer, most_bytes)
        with board.transaction(agent.caller) as tx:
            rest.keep(tx)
        assert len(to_json(shortened)) <= most_bytes
        return shortened

    return call


def whole(agent, answer, path, most_bytes=11_000):
    text, offset = "", 0
    while offset is not None:
        more = agent.read_more(answerId=answer["truncated"]["answerId"], path=path, offset=offset)
        assert len(to_json(more)) <= most_bytes
        text, offset = text + more["text"], more["nextOffset"]
    return text


def kept(workspace):
    return workspace.rows("SELECT body, call FROM long_answers WHERE workspace_id = :workspace")


@pytest.mark.parametrize("most_bytes", [11_000, 45_000])
@pytest.mark.parametrize("letter", ["a", "🙂", "\x01"])
def test_a_crowded_briefing_keeps_its_lease_its_hint_and_its_description(
    person, agent, cut, letter, most_bytes
):
    labels = [f"{number}{letter * 90}" for number in range(50)]
    key = person.add(letter * 500, description=letter * 100_000, labels=labels)
    for _ in range(20):
        person.update_task(id=key, comment=letter * 20_000)
        person.record_decision(text=letter * 500, taskId=key)
    claim = cut("start_task", most_bytes)
    assert claim["hint"].endswith("release_task.")
    assert claim["task"]["description"].startswith(letter * 100)
    assert whole(agent, claim, "task.description", most_bytes) == letter * 100_000
    assert agent.report_progress(runId=claim["runId"], leaseToken=claim["leaseToken"])


def test_old_comments_do_not_crowd_out_the_description(person, cut):
    key = person.add(description="d" * 3000)
    for _ in range(20):
        person.update_task(id=key, comment="c" * 20_000)
    assert cut("start_task")["task"]["description"] == "d" * 3000


def test_an_artifact_of_any_shape_is_cut_and_can_be_read(person, agent, cut):
    key = person.add()
    artifacts = [{"k" * 20_000: 1}, {str(number): [number] * 10 for number in range(1000)}]
    agent.complete_task(**agent.claim(), outcome="Done", artifacts=artifacts)
    record = cut("get_task", id=key)
    assert {"path": "receipts.0.artifacts.0", "offset": 0} in record["truncated"]["fields"]
    assert json.loads(whole(agent, record, "receipts.0.artifacts")) == artifacts


def test_reads_store_no_copy_of_what_they_read(workspace, person, agent, rival, cut):
    key = person.add()
    for letter in "abc":
        person.update_task(id=key, comment=letter * 100_000)
    for _ in range(3):
        record = cut("get_task", id=key)
    [row] = kept(workspace)
    assert len(row.body + row.call) < 500
    assert whole(agent, record, "comments.1.text") == "b" * 100_000
    with refused("not_found"):
        whole(rival, record, "comments.1.text")
    with refused("invalid_argument"):
        whole(agent, record, "nothing.here")


def test_the_rest_of_another_text_is_never_given(person, agent, cut):
    key = person.add(description="d" * 20_000)
    person.update_task(id=key, comment="a" * 20_000)
    record = cut("get_task", id=key, limit=1)
    assert json.loads(whole(agent, record, "")) == agent.get_task(id=key, limit=1)
    person.update_task(id=key, comment="b" * 20_000)
    with refused("answer_changed"):
        whole(agent, record, "comments.0.text")
    assert whole(agent, record, "task.description") == "d" * 20_000


def test_only_a_members_newest_answers_are_kept(workspace, person, agent, clock, cut, monkeypatch):
    monkeypatch.setattr(long_answers, "MOST_KEPT_FOR_A_MEMBER", 2)
    key, answers = agent.add(), []
    for letter in "abc":
        clock.advance(1)
        answers.append(cut("update_task", id=key, description=letter * 20_000))
    assert len(kept(workspace)) == 2
    assert whole(agent, answers[1], "task.description") == "b" * 20_000
    with refused("not_found"):
        whole(agent, answers[0], "task.description")
