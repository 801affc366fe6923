"""Delegation through MCP and REST, on a real server."""

import json
import socket

import pytest

from tests.support.delegation import trigger
from tests.support.mcp_client import ACCEPT, post, rpc
from tests.support.waiting import eventually


def test_the_tools_are_there_and_say_not_to_wait(server, live):
    listing = post(server.http, live.agent.token, "tools/list")
    tools = {tool["name"]: tool for tool in listing.json()["result"]["tools"]}
    verbs = ("list", "update", "trigger", "inbox", "reply", "thread")
    assert {f"agent_{verb}" for verb in verbs} <= set(tools)
    assert not {"next_turn", "send_message", "add_budget"} & set(tools)
    assert "returns no result" in tools["agent_trigger"]["description"]
    assert "do not wait" in tools["agent_trigger"]["description"]


def test_a_turns_token_calls_tools_until_the_turn_ends(server, live):
    trigger(live.agent, live.rival)
    turn = live.rival.next_turn(runnerId="runner")["turn"]
    call = {"name": "agent_trigger", "arguments": {"recipient": live.agent.id, "task": "Deeper"}}
    result = post(server.http, turn["token"], "tools/call", **call).json()["result"]
    assert result["structuredContent"]["depth"] == 2
    live.rival.end_turn(turnId=turn["turnId"], ending="finished")
    assert post(server.http, turn["token"], "tools/call", **call).status_code == 401


@pytest.mark.parametrize("door", ["rest", "mcp"])
def test_a_wait_whose_caller_has_gone_takes_nothing(server, live, door):
    live.rival.agent_reply(threadId=trigger(live.agent, live.rival), result="To be acknowledged")
    arguments = {"waitSeconds": 45, "ack": [live.agent.agent_inbox()["messages"][0]["messageId"]]}
    path, body = "/api/v1/agent_inbox", json.dumps(arguments)
    if door == "mcp":
        path, body = "/api/mcp", json.dumps(rpc("tools/call", name="agent_inbox", arguments=arguments))
    with socket.create_connection(("127.0.0.1", server.settings.port)) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {live.agent.token}\r\n"
            f"Accept: {ACCEPT}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        eventually(lambda: not live.agent.agent_inbox()["pending"])  # It has acknowledged, so it is waiting.

    thread = trigger(live.rival, live.agent)
    assert [message["threadId"] for message in live.agent.agent_inbox()["messages"]] == [thread]
