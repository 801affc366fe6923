import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.calls.rate_limit import RateLimit


@pytest.fixture
def send(server, live):
    def send(method, operation, headers=None, **request):
        headers = {"Authorization": f"Bearer {live.agent.token}", **(headers or {})}
        response = server.http.request(method, f"/api/v1/{operation}", headers=headers, **request)
        return response.status_code, response.json()

    return send


def test_reads_take_get_and_writes_do_not(send, live):
    key = live.person.add("Café")
    status, found = send("GET", "search", params={"query": "cafe", "limit": 1})
    assert (status, found["tasks"][0]["key"]) == (200, key)
    assert send("GET", "start_task")[0] == 405
    assert send("POST", "start_task")[1]["task"]["key"] == key
    assert send("POST", "start_task")[0] == 409
    assert send("POST", "get_inbox")[0] == 403
    assert send("POST", "nothing")[0] == 404
    assert send("GET", "get_my_work", {"Authorization": ""})[0] == 401


def one_task(**fields):
    return {"json": {"tasks": [{"title": "Fine"}, {"title": "Bad", **fields}]}}


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        ({"content": b"{"}, "body"),
        ({"content": b"\xff\xfe\xfd"}, "body"),
        ({"content": b"[" * 10_000}, "body"),
        ({"json": []}, "arguments"),
        ({"json": {}}, "tasks"),
        ({"json": {"task": []}}, "task"),
        ({"json": {"tasks": []}}, "tasks"),
        ({"json": {"tasks": [{"title": "x"}] * 201}}, "tasks"),
        ({"json": {"tasks": ["x"]}}, "tasks[0]"),
        ({"content": b'{"tasks": [{"title": "\\ud800"}]}'}, "tasks[0].title"),
        ({"content": b'{"tasks": [{"title": "x", "reviewMinutes": NaN}]}'}, "tasks[0].reviewMinutes"),
        (one_task(title=" "), "tasks[1].title"),
        (one_task(title=None), "tasks[1].title"),
        (one_task(title="x" * 501), "tasks[1].title"),
        (one_task(description="a\x00b"), "tasks[1].description"),
        (one_task(labels=["a\x00b"]), "tasks[1].labels"),
        (one_task(priority=1), "tasks[1].priority"),
        (one_task(dueAt="01/02/2031"), "tasks[1].dueAt"),
        (one_task(dueAt="9999-01-01"), "tasks[1].dueAt"),
        (one_task(dueAt=5), "tasks[1].dueAt"),
        (one_task(due_at="2031-01-01"), "tasks[1].due_at"),
        (one_task(checks=[{"kind": "http"}]), "tasks[1].checks[0]"),
        (one_task(checks=[{"kind": "http", "url": "file:///etc"}]), "tasks[1].checks[0].url"),
        (one_task() | {"params": {"project": "web"}}, "project"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_field_and_changes_nothing(send, live, request_, field):
    before = live.person.list_events()
    status, refusal = send("POST", "create_tasks", **request_)
    assert (status, refusal["error"], refusal["field"]) == (400, "invalid_argument", field)
    assert refusal["message"].startswith(field)
    assert live.person.list_events() == before


def test_a_body_over_four_mebibytes_is_refused_with_or_without_a_stated_length(send):
    body = b" " * (4 * 2**20 + 1)
    for content in (body, iter([body])):
        status, refusal = send("POST", "create_tasks", content=content)
        assert (status, refusal["error"]) == (413, "too_large")


def test_another_sites_name_or_page_is_refused(send):
    assert send("GET", "get_my_work", {"Host": "localhost:1"})[0] == 200
    assert send("GET", "get_my_work", {"Host": "rebound.example"})[0] == 403
    assert send("GET", "get_my_work", {"Origin": "https://other.example"})[0] == 403


def test_a_created_agent_can_call_at_once(send, live):
    created = live.person.create_agent(name="Builder")
    _, identity = send("GET", "whoami", {"Authorization": f"Bearer {created['token']}"})
    assert (identity["id"], identity["id"][:4], identity["kind"]) == (created["agentId"], "agt_", "agent")


def test_openapi_describes_the_operations(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    assert (set(paths["/api/v1/search"]), set(paths["/api/v1/start_task"])) == ({"get", "post"}, {"post"})
    assert "leaseToken" in str(paths["/api/v1/start_task"]["post"]["requestBody"])


def test_the_rate_limit_is_for_each_credential():
    limit = RateLimit(per_minute=3)
    for credential in "aaab":
        limit.admit(credential)
    with pytest.raises(Refusal) as raised:
        limit.admit("a")
    assert raised.value.http_status == 429
    assert 0 < raised.value.as_json()["retryAfterSeconds"] <= 20
