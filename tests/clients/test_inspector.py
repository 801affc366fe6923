import json

import pytest

from claimboard.board.catalog import TOOLS


@pytest.fixture(params=["legacy", "modern"])
def inspect(request, desk, live, mcp_url):
    connection = [mcp_url, "--transport", "http", "--protocol-era", request.param]
    header = ["--header", f"Authorization: Bearer {live.agent.token}"]
    return lambda *arguments: json.loads(desk.run("mcp-inspector", "--cli", *connection, *header, *arguments))


def test_the_inspector_finds_every_schema_portable(inspect):
    assert [tool["name"] for tool in inspect("--method", "tools/list", "--strict")["tools"]] == list(TOOLS)


def test_the_inspector_claims_a_task(inspect, live):
    key = live.person.add()
    result = inspect("--method", "tools/call", "--tool-name", "start_task", "--tool-arg", f"id={key}")
    assert result["structuredContent"]["task"]["key"] == key
    assert live.person.status(key) == "doing"
