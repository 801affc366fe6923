"""What a model's sloppy arguments mean over MCP. REST reads its arguments to the letter."""

import json

import pytest

from claimboard.api.schemas import for_tool
from claimboard.api.tool_arguments import as_meant
from claimboard.board.catalog import TOOLS
from tests.support.mcp_client import answer_of
from tests.support.workspace import lease_of

EMPTY = [None, "", " ", [], {}]
FILLED = {
    "description": "Words",
    "project": "shop",
    "dueAt": "2030-01-31",
    "parent": "T-1",
    "reservedFor": "agent",
    "labels": ["a"],
    "checks": [{"kind": "human", "label": "Looks right"}],
    "dependsOn": ["T-2"],
}


def example(schema, unused):
    """A value for the schema. Each optional field is left out, or is `unused[0]` if there is one."""
    if schema["type"] == "array":
        return [example(schema["items"], unused)]
    if schema["type"] != "object":
        return "x"
    fields = {name: empty for name in schema["properties"] for empty in unused}
    return fields | {name: example(schema["properties"][name], unused) for name in schema.get("required", ())}


def read(tool, **arguments):
    return as_meant(for_tool(TOOLS[tool].takes), arguments)


@pytest.fixture
def model(server, live):
    return lambda tool, **arguments: answer_of(server.http, live.agent.token, tool, **arguments)


@pytest.mark.parametrize("tool", TOOLS)
def test_an_empty_argument_is_the_same_as_none(tool):
    schema = for_tool(TOOLS[tool].takes)
    for empty in EMPTY:
        assert as_meant(schema, example(schema, [empty])) == example(schema, [])


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"labels": '["a", "b"]'}, {"labels": ["a", "b"]}),
        ({"labels": "[]", "dependsOn": [""], "checks": [{"kind": "", "url": None}], "position": "null"}, {}),
        ({"labels": ["a", ""], "needsReview": "false"}, {"labels": ["a"], "needsReview": False}),
        ({"position": 0, "reviewMinutes": "1.5"}, {"position": 0, "reviewMinutes": 1.5}),
        (
            {"checks": '{"kind": "http", "status": "200", "label": ""}'},
            {"checks": [{"kind": "http", "status": 200}]},
        ),
        ({"checks": ['{"kind": "human"}']}, {"checks": [{"kind": "human"}]}),
        ({"dependsOn": 3, "labels": "[2030]"}, {"dependsOn": ["3"], "labels": ["2030"]}),
    ],
)
def test_json_in_a_string_is_read_as_what_it_is(given, meant):
    assert read("update_task", **given) == meant


@pytest.mark.parametrize(
    "given",
    [
        {"title": "null", "description": '{"a": 1}', "comment": "[]", "project": "2030"},
        {"labels": ["[1]", "null"]},
        *({"labels": text} for text in ("[WIP]", "2030", '{"a": 1}', "[" * 10_000, "[\ud800]")),
        {"misspelt": "", "position": "NaN"},
    ],
)
def test_other_text_stays_text(given):
    assert read("update_task", **given) == given


def test_a_row_of_empty_arguments_changes_nothing_and_clear_empties(live, model):
    _, _, key = live.person.add(), live.person.add(), live.agent.add(**FILLED)
    before = live.person.get_task(id=key)
    for empty in EMPTY:
        unused = dict.fromkeys(for_tool(TOOLS["update_task"].takes)["properties"], empty)
        updated = model("update_task", **unused | {"id": key})
        assert updated == {"task": before["task"], "sentTo": [], "hint": None}
    assert live.person.get_task(id=key) == before

    refusal = model("update_task", id=key, project="other", clear=["project"])
    assert (refusal["error"], refusal["field"]) == ("invalid_argument", "project")
    assert model("update_task", id=key, clear=["title"])["error"] == "invalid_argument"
    assert model("update_task", id=key, clear="project", project="")["task"] == before["task"] | {
        "project": None
    }
    cleared = live.person.update_task(id=key, clear=[*FILLED])["task"]
    assert [name for name in FILLED if cleared[name]] == []


def test_an_agent_clears_its_description_by_name(model):
    model("agent_update", description="Builds")
    assert model("agent_update", name="", description="")["description"] == "Builds"
    assert model("agent_update", clear=["description"])["description"] == ""


def test_rest_clears_with_an_empty_string(live):
    key = live.person.add(project="shop", dueAt="2030-01-31", description="Words")
    task = live.person.update_task(id=key, project="", dueAt="", description="")["task"]
    assert (task["project"], task["dueAt"], task["description"]) == (None, None, "")


def test_a_sloppy_model_gets_through_the_loop(live, model):
    assert model("create_tasks", tasks=[{"title": "One"}, {"title": ""}])["field"] == "tasks[1].title"
    tasks = [{"title": "One", "dueAt": ""}, {"title": "Two", "labels": '["a"]', "dependsOn": "[1]"}]
    model("create_tasks", tasks=json.dumps(tasks))
    second = model("get_task", id=2, cursor="", limit="")["task"]
    assert (second["labels"], second["dependsOn"][0]["key"]) == (["a"], "T-1")

    claim = model("start_task", id="1", leaseToken="", project=None, resume="")
    artifacts = '[{"kind": "url", "uri": "https://example.com", "httpStatus": ""}, {"kind": "", "uri": ""}]'
    model(
        "complete_task", **lease_of(claim), outcome="[]", artifacts=artifacts, claims="[1] holds", unknowns=""
    )
    [receipt] = live.person.get_task(id=1)["receipts"]
    assert (receipt["artifacts"], receipt["checks"]) == ([{"kind": "url", "uri": "https://example.com"}], [])
    assert (receipt["outcome"], receipt["claims"], receipt["unknowns"]) == ("[]", ["[1] holds"], [])
