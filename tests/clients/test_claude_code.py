import json

from claimboard.board.catalog import TOOLS

NAMES = {f"mcp__board__{name}" for name in TOOLS}


def connect(desk, url, token):
    """What Claude Code reports as a headless turn begins. With no account, the turn goes no further."""
    header = f"Authorization: Bearer {token}"
    desk.run("claude", "mcp", "add", "--transport", "http", "board", url, "--header", header)
    output = desk.run(
        "claude", "-p", "--output-format", "stream-json", "--verbose", stdin="Hello", check=False
    )
    start = next(event for event in map(json.loads, output.splitlines()) if event.get("subtype") == "init")
    [server] = start["mcp_servers"]
    return server["status"], {tool for tool in start["tools"] if tool.startswith("mcp__board__")}


def test_claude_code_connects_and_lists_every_tool(desk, live, mcp_url):
    assert connect(desk, mcp_url, live.agent.token) == ("connected", NAMES)


def test_claude_code_gets_no_tool_with_a_wrong_token(desk, mcp_url):
    status, tools = connect(desk, mcp_url, "wrong")
    assert status != "connected"
    assert not tools & NAMES
