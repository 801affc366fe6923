"""Every operation of the catalog, with every kind of another workspace's ids in each argument that takes an id."""

import json
from contextlib import suppress

import pytest

from claimboard.api.schemas import self_contained, without_null
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import parse
from claimboard.board.catalog import OPERATIONS, TOOLS
from claimboard.board.policy import roles
from claimboard.board.policy.roles import Who
from claimboard.board.storage.transaction import Tx
from claimboard.cli.client import Refused
from tests.operations.everything import NOWHERE, contents, fill
from tests.support import mcp_client
from tests.support.workspace import Workspace

SECRET = "zanzibar"
# An operation that is not listed here must refuse an agent, so a new one needs a decision.
OPEN_TO_AGENTS = {
    *("get_my_work", "start_task", "report_progress", "request_input", "complete_task", "release_task"),
    *("create_tasks", "update_task", "get_task", "search", "get_board_state", "record_decision"),
    *("agent_list", "agent_update", "agent_trigger", "agent_inbox", "agent_reply", "agent_thread"),
    *("next_turn", "start_turn", "renew_turn", "end_turn", "stop_listening", "request_permission"),
    *("report_work", "report_verification", "clear_landing", "report_landing", "get_diff", "list_projects"),
    *("report_usage", "get_usage", "list_controls"),
    *("append_log", "get_run_log", "get_thread_log"),
    "list_attachments",
    *("get_thread", "list_events", "read_more", "whoami"),
}
FOR_PEOPLE = sorted(OPERATIONS.keys() - OPEN_TO_AGENTS)
# What the arguments' types alone do not make acceptable.
PLAUSIBLE = {"url": f"{NOWHERE}/hook", "decision": "drop", "result": "Done", "cancel": True}
# What only a pattern accepts.
PATTERNED = {"commit": "a" * 40, "tip": "a" * 40, "head": "a" * 40, "branch": "claimboard/T-1-1"}
# The caller makes these up, so they name nothing.
NO_REFERENCE = ("idempotencyKey", "runnerId", "running", "ref")


def example(schema, known, name=None):
    """Arguments that the schema accepts, which name what `known` names."""
    schema = without_null(schema)
    if schema.get("type") == "array":
        return [example(schema["items"], known, name)]
    if name in known and known[name] in schema.get("enum", [known[name]]):
        return known[name]
    if "properties" in schema:
        names = [*schema.get("required", ()), *(PLAUSIBLE.keys() & schema["properties"])]
        return {field: example(schema["properties"][field], known, field) for field in names}
    if "pattern" in schema and name in PATTERNED:
        return PATTERNED[name]
    if "enum" in schema:
        return schema["enum"][0]
    return {"integer": 1, "number": 1, "boolean": True}.get(schema.get("type"), "text")


def placements(schema, known, name=None):
    """For each place in the arguments that takes an id, a function that gives the arguments with an id there."""
    schema = without_null(schema)
    if schema.get("type") == "array":
        for place in placements(schema["items"], known, name):
            yield lambda id, place=place: [place(id)]
    elif "properties" in schema:
        rest = example(schema, known)
        for field, inner in schema["properties"].items():
            for place in placements(inner, known, field):
                yield lambda id, field=field, place=place: rest | {field: place(id)}
    elif name not in NO_REFERENCE and (name in known.keys() - PLAUSIBLE or schema.get("maxLength") == 200):
        # Where text is wanted, a number names one of the caller's own tasks.
        yield lambda id: id if isinstance(id, str) or schema.get("type") == "integer" else f"number {id}"


def attempt(member, name, arguments):
    try:
        return "ok", member.call(name, **arguments)
    except Refused as refusal:
        return refusal.code, refusal.body


def lookalike(id):
    """An id of the same shape that names nothing."""
    if isinstance(id, int):
        return id + 10**6
    return f"{id}000" if id.startswith("msg_") else id[:-6] + "000000"


def breaches(board):
    ours, theirs = Workspace(board), Workspace(board)
    own, foreign = PLAUSIBLE | fill(ours, "ours"), fill(theirs, SECRET)
    ids = list(dict.fromkeys(id for id in foreign.values() if isinstance(id, str | int)))
    untouched = contents(board, theirs.id)
    telltales = [SECRET, theirs.id, theirs.person.id, theirs.agent.id]
    for name, operation in OPERATIONS.items():
        schema = self_contained(operation.takes)
        all_foreign = example(schema, PLAUSIBLE | foreign)
        parse(operation.takes, all_foreign)  # Otherwise no attempt would reach the rule.
        for member in (ours.person, ours.agent):
            with suppress(Refusal):
                roles.admit(member.caller, operation.who, name)
                calls = [(all_foreign, None)]
                for place in placements(schema, own):
                    calls += [(place(id), place(lookalike(id))) for id in ids]
                for arguments, harmless in calls:
                    code, answer = attempt(member, name, arguments)
                    said = json.dumps(answer)
                    if any(telltale in said for telltale in telltales):
                        yield f"{name}({arguments}) gave away {said[:300]}"
                    elif harmless and code != "not_found" and code != attempt(member, name, harmless)[0]:
                        yield f"{name}({arguments}) was {code}, unlike with an id that names nothing"
        if operation.writes and contents(board, theirs.id) != untouched:
            yield f"{name} changed the other workspace"
            return


def test_no_operation_reaches_another_workspace(open_board, new_database_url):
    assert list(breaches(open_board(new_database_url(migrated=True)))) == []


def test_that_test_fails_when_a_lookup_forgets_the_workspace(open_board, monkeypatch):
    def find_anywhere(tx, table, id):
        return tx.first(f"SELECT * FROM {table.__tablename__} WHERE id = :id", id=id)

    monkeypatch.setattr(Tx, "find", find_anywhere)
    assert next(breaches(open_board()))


def test_no_list_or_count_shows_another_workspace(open_board, new_database_url, clock):
    board = open_board(new_database_url(migrated=True), clock)
    ours = Workspace(board)
    questions = [(name, {}) for name, operation in OPERATIONS.items() if not operation.writes]
    questions += [(name, {"project": "shared"}) for name in ("get_my_work", "get_board_state", "start_task")]
    questions += [("search", {"query": SECRET}), ("search", {"label": "shared"}), ("get_task", {"id": "T-1"})]

    def answers():
        return [attempt(member, *question) for member in (ours.agent, ours.person) for question in questions]

    answers()  # So that the agent has been seen.
    alone = answers()
    fill(Workspace(board), SECRET)
    assert answers() == alone


@pytest.mark.parametrize("credential", ["the agent's own", "a turn's"])
def test_no_persons_operation_accepts_an_agent(server, live, credential):
    token = live.agent.token
    if credential == "a turn's":
        token = live.agent.start_turn(id=live.person.add())["token"]
    headers = {"Authorization": f"Bearer {token}"}
    for name in FOR_PEOPLE:
        assert OPERATIONS[name].who in (Who.PEOPLE, Who.OWNER), name
        assert name not in TOOLS
        for method in ["POST"] if OPERATIONS[name].writes else ["POST", "GET"]:
            response = server.http.request(method, f"/api/v1/{name}", headers=headers)
            assert (response.status_code, response.json()["error"]) == (403, "forbidden"), name
        result = mcp_client.post(server.http, token, "tools/call", name=name, arguments={}).json()["result"]
        assert json.loads(result["content"][0]["text"])["error"] == "forbidden", name
    for method, route in [("POST", "import"), ("GET", "export")]:
        assert server.http.request(method, f"/api/v1/{route}", headers=headers).status_code == 403
