import json

import pytest

from claimboard.board.catalog import TOOLS
from tests.support.workspace import lease_of


@pytest.fixture
def codex(desk, live, mcp_url):
    desk.env["CLAIMBOARD_TOKEN"] = live.agent.token
    desk.run("codex", "mcp", "add", "board", "--url", mcp_url, "--bearer-token-env-var", "CLAIMBOARD_TOKEN")
    with desk.codex() as conversation:
        yield conversation


def test_codex_takes_a_task_through_the_loop(codex, live):
    def call(tool, **arguments):
        result = codex.call("board", tool, **arguments)
        assert not result.get("isError"), result
        assert result["structuredContent"] == json.loads(result["content"][0]["text"])
        return result["structuredContent"]

    key = live.person.add("Write the changelog")
    assert [task["key"] for task in call("get_my_work")["ready"]] == [key]
    lease = lease_of(call("start_task", id=key))
    assert live.person.status(key) == "doing"

    asked = call("request_input", **lease, question="Publish it?", options=["Yes", "No"])
    live.person.answer_question(questionId=asked["questionId"], answer="No")
    [answer] = call("report_progress", **lease, note="Drafted")["answers"]
    assert answer["answer"] == "No"

    assert call("complete_task", **lease, outcome="Written, not published")["status"] == "done"
    [receipt] = live.person.get_task(id=key)["receipts"]
    assert receipt["outcome"] == "Written, not published"


def test_codex_gets_every_tool_and_a_refusal_with_its_hint(codex, live):
    assert codex.tools("board").keys() == TOOLS.keys()

    key = live.person.add()
    live.rival.claim(key)
    result = codex.call("board", "start_task", id=key)
    assert result["isError"]
    refusal = json.loads(result["content"][0]["text"])
    assert refusal["error"] == "already_claimed"
    assert "duplicate" in refusal["hint"]
