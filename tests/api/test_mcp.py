import asyncio
import json
import subprocess
import sys

import httpx2
import pytest
from mcp import MCPError

from claimboard.api.reference import reference
from tests.support import ROOT
from tests.support.mcp_client import call, connected, post, rpc
from tests.support.server import environment
from tests.support.workspace import lease_of


def over_mcp(server, member, script, mode="auto"):
    async def run():
        async with connected(server, member, mode) as client:
            return await script(client)

    return asyncio.run(run())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_takes_a_task_through_the_loop(server, live, mode):
    key = live.person.add("null", description='{"a": 1}')

    async def loop(client):
        assert "start_task" in (await call(client, "get_my_work"))["hint"]
        claim = await call(client, "start_task")
        await call(client, "report_progress", **lease_of(claim), note="null")
        assert (await call(client, "start_task", id=key))["error"] == "already_claimed"
        return await call(client, "complete_task", **lease_of(claim), outcome="[1]")

    assert over_mcp(server, live.agent, loop, mode)["status"] == "done"
    record = live.person.get_task(id=key)
    assert (record["runs"][0]["lastNote"], record["receipts"][0]["outcome"]) == ("null", "[1]")


def test_the_tools_and_instructions_fit_every_client(server, live):
    async def look(client):
        return (await client.list_tools()).tools, client.instructions

    tools, instructions = over_mcp(server, live.agent, look)
    listed = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    assert len(tools) <= 20
    assert len(json.dumps(listed, separators=(",", ":"))) <= 14_000
    assert len(instructions.encode()) < 2000
    first_paragraph = instructions.split("\n\n")[0]
    assert len(first_paragraph) <= 512
    for step in ("get_my_work", "start_task", "report_progress", "complete_task"):
        assert step in first_paragraph

    def check(schema):
        assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
        assert not schema.keys() & {"$ref", "anyOf", "oneOf", "allOf"}
        for part in [schema["items"]] if schema["type"] == "array" else schema.get("properties", {}).values():
            check(part)

    for tool in tools:
        check(tool.input_schema)
        hints = tool.annotations
        assert hints.read_only_hint or hints.destructive_hint is False
        assert hints.open_world_hint is (tool.name == "complete_task")


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "said"),
    [
        ("start_task", {"lease_token": "x"}, "invalid_argument", "did you mean leaseToken"),
        ("get_task", {}, "invalid_argument", "id"),
        ("get_inbox", {}, "forbidden", "MCP"),
    ],
)
def test_a_refusal_is_json_text_with_a_hint(server, live, tool, arguments, code, said):
    refusal = over_mcp(server, live.person, lambda client: call(client, tool, **arguments))
    assert refusal["error"] == code
    assert said in refusal["message"] + refusal["hint"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_unknown_tool_is_an_error_of_the_protocol(server, live, mode):
    async def ask(client):
        with pytest.raises(MCPError, match="Did you mean start_task") as raised:
            await client.call_tool("start_tasks", {})
        return raised.value.code

    assert over_mcp(server, live.agent, ask, mode) == -32602


@pytest.mark.parametrize(
    ("client", "most_bytes"), [("claude-code/2", 45_000), ("codex-mcp-client/0", 11_000)]
)
def test_an_answer_fits_its_client_and_begins_with_the_lease(server, live, client, most_bytes):
    live.person.add(description="語" * 40_000)
    with httpx2.Client(base_url=server.url, headers={"User-Agent": client}) as http:
        response = post(http, live.agent.token, "tools/call", name="start_task")
    text = response.json()["result"]["content"][0]["text"]
    assert most_bytes * 0.6 < len(text.encode()) <= most_bytes
    assert [*json.loads(text)][:3] == ["runId", "leaseToken", "truncated"]


def test_a_long_answer_is_cut_and_the_rest_can_be_read(server, live):
    description = "".join(f'{number}"é\n' for number in range(20_000))[:100_000]
    live.person.add(description=description)

    async def read(client):
        claim = await call(client, "start_task")
        [cut] = claim["truncated"]["fields"]
        field = {"answerId": claim["truncated"]["answerId"], "path": cut["path"]}
        text, offset = claim["task"]["description"][: cut["offset"]], cut["offset"]
        while offset is not None:
            more = await call(client, "read_more", **field, offset=offset)
            text, offset = text + more["text"], more["nextOffset"]
        await call(client, "complete_task", **lease_of(claim), outcome="Done", claims=["word"] * 20_000)
        return text, claim["leaseToken"], await call(client, "get_task", id="T-1")

    text, token, record = over_mcp(server, live.agent, read)
    assert text == description
    assert "receipts.0.claims" in [cut["path"] for cut in record["truncated"]["fields"]]
    assert token not in str(live.rows("SELECT body FROM long_answers WHERE workspace_id = :workspace"))


def test_there_is_no_anonymous_access(server):
    for headers in ({}, {"Authorization": "Bearer cb_guess"}):
        response = server.http.post("/api/mcp", json=rpc("tools/list"), headers=headers)
        assert (response.status_code, response.headers["www-authenticate"][:6]) == (401, "Bearer")


def test_a_body_that_is_too_large_is_refused_with_or_without_a_stated_length(server, live):
    body, headers = b" " * (4 * 2**20 + 1), {"Authorization": f"Bearer {live.agent.token}"}
    for content in (body, iter([body])):
        response = server.http.post("/api/mcp", content=content, headers=headers)
        assert (response.status_code, response.json()["error"]) == (413, "too_large")


def test_the_example_agent_works(server, live):
    env = environment(url=server.url, token=live.agent.token)
    said = subprocess.check_output([sys.executable, ROOT / "examples/agent.py"], env=env, text=True)
    assert said.startswith("T-1 is done: The description has 3 words.")


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run `make docs`"


def test_a_persons_token_has_no_persons_rights_over_mcp(server, live):
    key = live.person.add(needsReview=True)
    live.agent.complete_task(**live.agent.claim(), outcome="Done")
    refusal = over_mcp(server, live.person, lambda client: call(client, "update_task", id=key, status="done"))
    assert (refusal["error"], live.person.status(key)) == ("forbidden", "review")
