"""One client cannot crowd out the others, with huge requests, huge answers or sockets."""

import json
import socket
from contextlib import ExitStack, suppress

import pytest

from claimboard.api.tool_arguments import as_meant
from claimboard.board.basics.json_values import MOST_VALUES, ValueCount
from claimboard.board.basics.refusals import Refusal
from tests.support.server import CLAIMBOARD, Server
from tests.support.workspace import refused


@pytest.mark.parametrize("item", [0, "a", "\\", '"', '\\",[{', ","])
def test_values_are_counted_and_text_is_not(item):
    ValueCount().add(json.dumps([item] * MOST_VALUES))
    for count in (MOST_VALUES + 1, 4 * MOST_VALUES):
        with pytest.raises(Refusal, match="JSON values"):
            ValueCount().add(json.dumps([item] * count))


def test_json_in_the_strings_of_one_call_is_counted_together():
    schema = {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}}
    half = json.dumps([0] * (MOST_VALUES // 2 + 1))
    assert as_meant(schema, [half]) == [json.loads(half)]
    with pytest.raises(Refusal, match="JSON values"):
        as_meant(schema, [half, half])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("path", ["/api/v1/complete_task", "/api/mcp"])
def test_too_many_values_are_refused_before_they_are_parsed(server, live, path, encoding):
    unfinished = '{"claims": [' + "0," * 1_000_000
    headers = {"Authorization": f"Bearer {live.agent.token}"}
    response = server.http.post(path, content=unfinished.encode(encoding), headers=headers)
    assert (response.status_code, response.json()["error"]) == (413, "too_large")


def connect(server):
    return socket.create_connection(("127.0.0.1", server.settings.port), timeout=30)


def test_headers_without_end_are_cut_off(server):
    with connect(server) as client, suppress(ConnectionError):
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nA: " + b"a" * 2**21)
        assert client.recv(12) == b"HTTP/1.1 400"


def test_silent_sockets_make_room_for_agents(tmp_path):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 256\nexec "{CLAIMBOARD}" "$@"\n')
    limited.chmod(0o755)
    with Server(tmp_path, program=limited) as server:
        workspace = server.workspace()
        with connect(server) as waiting:
            body = '{"waitSeconds": 45}'
            waiting.sendall(
                f"POST /api/v1/agent_inbox HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
                f"Authorization: Bearer {workspace.rival.token}\r\n\r\n{body}".encode()
            )
            login = b"POST /login HTTP/1.1\r\nHost: localhost\r\n"
            form = b"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 9\r\n\r\na"
            for said in (b"", login, login + form):
                with ExitStack() as crowd:
                    for _ in range(300):
                        crowd.enter_context(connect(server)).sendall(said)
                    assert server.workspace().agent.whoami()["name"] == "agent"
            workspace.agent.agent_trigger(recipient=workspace.rival.id, task="Still there?")
            assert waiting.recv(12) == b"HTTP/1.1 200"


def test_long_texts_make_short_pages_and_none_is_lost(person, agent, rival):
    key, texts = person.add(), [f"{number:02}" * 50_000 for number in range(25)]
    for text in texts:
        person.update_task(id=key, comment=text)
        agent.agent_trigger(recipient=rival.id, task=text)
    newer = person.get_task(id=key, limit=200)
    older = person.get_task(id=key, limit=200, cursor=newer["nextCursor"])
    assert (len(newer["comments"]), older["nextCursor"]) == (20, None)
    assert [comment["text"] for comment in older["comments"] + newer["comments"]] == texts
    first, second = (rival.agent_inbox(limit=200) for _ in range(2))
    assert (len(first["messages"]), first["more"], second["more"]) == (20, True, False)
    assert [message["text"] for message in first["messages"] + second["messages"]] == texts


def test_a_paste_too_wordy_for_one_transaction_is_found_once_it_is_answered(person):
    lines = [" ".join(f"w{line}x{word}" for word in range(55)) for line in range(200)]
    person.import_tasks(text="\n".join(f"- [ ] {line}" for line in lines))
    assert [task["key"] for task in person.search(query="w199x54")["tasks"]] == ["T-200"]
    assert person.start_task()["task"]["key"] == "T-1"


def test_a_flood_of_unknown_fields_is_one_fault(agent):
    with refused("invalid_argument") as refusal:
        agent.whoami(**dict.fromkeys(map(str, range(1000)), 0))
    assert "1,000 fields" in refusal["message"]
    with refused("invalid_argument") as refusal:
        agent.agent_update(clear=["unknown"] * 1000)
    assert "1,000 fields" in refusal["message"]
