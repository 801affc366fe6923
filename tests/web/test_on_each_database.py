"""The pages' own SQL, in this process, on SQLite and on PostgreSQL."""

import html
import re
from urllib.parse import unquote

import pytest
from starlette.testclient import TestClient

from claimboard.api.app import create_app
from claimboard.api.web.rendering import FLASH_COOKIE
from claimboard.api.web.session import KEY_HEADER, cookie_name
from claimboard.board.authentication import sessions
from claimboard.board.core import members
from claimboard.board.loop import receipts
from claimboard.board.pages import label_filter
from claimboard.board.planning import ordering
from claimboard.cli import prose
from claimboard.runtime.diagnosis import Examiner
from tests.support import scene


@pytest.fixture(scope="module")
def app(board):
    return create_app(board, "unused", Examiner(board).findings)


@pytest.fixture
def http(app, board, workspace, person):
    key = workspace.apply(sessions.start, person.id)
    return TestClient(
        app,
        "http://localhost",
        cookies={cookie_name(board.settings): sessions.cookie_for(key)},
        headers={KEY_HEADER: key},
        follow_redirects=False,
    )


def move(http, key, side, neighbour=""):
    return http.post(f"/tasks/{key}/move", data={"seen": "todo", "side": side, "neighbour": neighbour})


def said(response):
    return unquote(response.cookies[FLASH_COOKIE])


def edit_form(http, key):
    page = http.get(f"/tasks/{key}/edit").text
    fields = re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]*)"', page)
    return {name: html.unescape(value) for name, value in fields}


def listed(http, query):
    return re.findall(r'class="key">(T-\d+)', http.get(f"/board?{query}").text)


def column(person):
    return [card["key"] for card in person.get_board_state()["cards"]["todo"]]


def test_every_page_reads_what_it_shows(http, workspace, person, rival, clock):
    thread = scene.fill(workspace)
    person.review_task(id="T-3", decision="later")
    for path, words in {
        "/inbox": "Run migration 0042",
        "/inbox?later=1": "does not build on ARM",
        "/inbox?task=T-2": "Three customers",
        "/board": "Back-off works",
        "/board?label=docs": "Blocked",
        "/tasks/T-1": "Announce the new invoices",
        "/tasks/T-7/edit": 'value="T-1"',
        "/agents": "Holds T-4",
        f"/agents/{rival.id}": rival.id,
        f"/threads/{thread}": "8 of 50 runs",
    }.items():
        assert words in http.get(path).text, path
    assert move(http, "T-7", "top").status_code == 303
    assert move(http, "T-7", "above", "\0").status_code == 422
    assert http.post("/push/subscribed", json={"endpoint": "https://push.test/1"}).json() is False

    clock.advance(hours=25)
    assert "Upgrade the image library" in http.get("/inbox").text


def test_a_crowd_of_agents_hides_no_person_from_a_form(http, person, rival, monkeypatch):
    monkeypatch.setattr(members, "MOST_CHOICES", 1)
    form = http.get("/tasks/new").text
    assert (person.id in form, rival.id in form) == (True, False)


@pytest.mark.parametrize("most_shifted", [2, ordering.MOST_SHIFTED])
def test_the_order_stays_right_however_often_one_gap_is_split(http, person, agent, monkeypatch, most_shifted):
    monkeypatch.setattr(ordering, "MOST_SHIFTED", most_shifted)
    top, next_down, one, other, last = (person.add() for _ in range(5))
    for _ in range(30):  # Each move halves the gap above the last card.
        move(http, one, "above", last)
        assert column(person) == [top, next_down, other, one, last]
        move(http, other, "below", one)
        assert column(person) == [top, next_down, one, other, last]
    assert [task["key"] for task in agent.get_my_work()["ready"]] == column(person)


def test_a_card_goes_between_two_that_share_a_position(http, person):
    first, second, moved = (person.add() for _ in range(3))
    person.update_task(id=second, position=1)
    move(http, moved, "below", first)
    assert column(person) == [first, moved, second]


def test_a_move_that_would_shift_too_many_is_refused(http, person, monkeypatch):
    monkeypatch.setattr(ordering, "MOST_SHIFTED", 2)
    *crowd, moved = (person.add() for _ in range(4))
    for key in crowd:
        person.update_task(id=key, position=1)
    assert move(http, moved, "above", crowd[-1]).json()["error"] == "no_room"


def test_words_in_a_receipt_are_shown_as_the_agents_word_and_not_as_passed(http, workspace, person, agent):
    key = person.add(checks=[{"kind": "text", "contains": words} for words in ("green", "deployed")])
    lease = agent.claim(key)
    agent.complete_task(**lease, outcome="All green")
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    page = http.get(f"/tasks/{key}").text
    assert ('neutral">The agent\u2019s word<' in page, ">Failed<" in page, ">Passed<" in page) == (
        True,
        True,
        False,
    )
    printed = prose.receipt(person.get_task(id=key)["receipts"][0])
    assert ("The agent's word" in printed, "Check failed" in printed, "passed" in printed) == (
        True,
        True,
        False,
    )


def test_the_pages_show_what_a_subtask_inherits(http, person):
    epic = person.add(priority="urgent", dependsOn=[person.add("Sign the lease")])
    assert "Sign the lease" in http.get(f"/tasks/{person.add(parent=epic)}").text
    assert 'value="urgent" selected' in http.get(f"/tasks/new?parent={epic}").text


def test_tied_tasks_are_in_the_order_of_their_numbers_everywhere(http, person, agent):
    keys = [person.add(labels=["x"], reservedFor=agent.id if number % 2 else None) for number in range(4)]
    for key in reversed(keys):
        person.update_task(id=key, position=0)
    assert column(person) == listed(http, "status=todo") == keys
    assert [agent.start_task(label="x")["task"]["key"] for _ in keys] == keys


def test_a_move_says_what_came_of_it(http, person):
    due, first, second, third = person.add(dueAt="2031-01-01"), person.add(), person.add(), person.add()
    stays = "stays where it was"
    by_date = ". Within a priority, due dates decide the order"
    for key, side, neighbour, message, order in [
        (due, "top", "", f"T-1 {stays}", [first, second, third]),
        (second, "below", first, f"T-3 {stays}", [first, second, third]),
        (second, "above", second, f"T-3 {stays}", [first, second, third]),
        (first, "top", "", f"T-2 {stays}{by_date}", [first, second, third]),
        (due, "below", second, f"T-1 {stays}{by_date}", [first, second, third]),
        (third, "above", due, f"T-4 is moved{by_date}", [third, first, second]),
    ]:
        assert (said(move(http, key, side, neighbour)), column(person)) == (message, [due, *order])

    person.update_task(id=first, status="backlog", dependsOn=[second])
    assert move(http, second, "above", first).json()["message"] == "T-2 has moved to backlog."
    offered = http.post(f"/tasks/{first}/move", data={"seen": "backlog", "status": "todo"})
    assert said(offered) == "T-2 is in To do, where it waits for other tasks"


def test_a_thread_that_was_answered_is_not_said_to_be_cancelled(http, person, agent):
    answered, waiting = (person.send_message(recipient=agent.id, text="Hello")["threadId"] for _ in range(2))
    agent.agent_inbox()
    agent.agent_reply(threadId=answered, result="Hello to you")
    assert said(http.post(f"/threads/{answered}/cancel")).endswith("had already ended as answered")
    assert said(http.post(f"/threads/{waiting}/cancel")) == "Thread cancelled"


def test_a_comment_says_whom_it_reached(http, person):
    key = person.add()
    unsent = "No agent is called @rivla, so that sent nothing. Did you mean @rival?"
    for text, message in {
        "@agent and @rivla, look": f"Comment added, and sent to agent. {unsent}",
        "Ask @owner, me@rivla.org or `@rivla` about @types/node": "Comment added",
    }.items():
        assert said(http.post(f"/tasks/{key}/comment", data={"text": text})) == message
    assert http.get(f"/tasks/{key}").text.count(unsent) == 1
    assert person.update_task(id=key, comment="@Rivla.")["hint"] == unsent


def test_the_meter_says_how_much_there_is_to_clear(http, workspace, person):
    person.set_attention_limit(items=7)
    for _ in range(7):
        scene.finish(workspace)
    for items, minutes, until in [
        (7, 45, "you clear an item."),
        (5, 45, "you clear 3 items."),
        (9, 10, "less than 10 min of work waits."),
        (7, 10, "you clear an item, and less than 10 min of work waits."),
    ]:
        person.set_attention_limit(items=items, minutes=minutes)
        assert f"nothing new until {until}" in http.get("/inbox").text


def test_saving_keeps_what_others_did_to_a_list_meanwhile(http, person, agent):
    old, gone, mine, theirs = (person.add() for _ in range(4))
    first, second = ({"kind": "human", "label": label} for label in ("First", "Second"))
    key = agent.add(labels=["a, b", "old", "gone"], dependsOn=[old, gone], checks=[first])
    form = edit_form(http, key)
    agent.update_task(
        id=key,
        title="Theirs",
        labels=["a, b", "old", "theirs"],
        dependsOn=[old, theirs],
        checks=[first, second],
    )
    changes = {
        "labels": "mine, a, b, gone",
        "depends_on": f"{gone[2:]} {mine.lower()}",
        "human_check": "Third",
    }
    saved = http.post(f"/tasks/{key}/edit", data=form | changes | {"title": "Mine"})
    assert said(saved) == "Saved. The title had changed meanwhile: the timeline has that version"
    task = person.get_task(id=key)["task"]
    assert task["labels"] == ["mine", "a, b", "theirs"]
    assert [dependency["key"] for dependency in task["dependsOn"]] == [mine, theirs]
    assert [check["label"] for check in task["checks"]] == ["First", "Third", "Second"]

    form = edit_form(http, key)
    person.update_task(id=key, labels=[str(number) for number in range(50)])
    assert http.post(f"/tasks/{key}/edit", data=form | {"labels": "one more"}).json()["field"] == "labels"


def test_the_label_filter_suggests_and_takes_any_case_or_part(http, person, agent, monkeypatch):
    bug, both, docs = (person.add(labels=labels) for labels in (["Bug"], ["bug", "BUG", "Büro"], ["Docs"]))
    assert re.findall(r'<option value="(\w+)"></option>', http.get("/board").text) == ["Bug", "Büro", "Docs"]
    for typed, keys in {"bUg": [both, bug], "BÜRO": [both], "oc": [docs], "b": [], "dosc": []}.items():
        assert listed(http, f"label={typed}") == keys, typed
    for typed, near in {"b": ["Bug", "Büro"], "dosc": ["Docs"]}.items():
        assert re.findall(r'label=[^"]+">(\w+)</a>', http.get(f"/board?label={typed}").text) == near
    monkeypatch.setattr(label_filter, "MOST_OFFERED", 1)
    assert listed(http, "label=do") == [docs]
    assert agent.start_task(label="DOCS")["task"]["key"] == docs


def test_a_key_finds_its_task_under_the_filters_that_it_passes(http, person):
    key = person.add(project="shop", labels=["bug"])
    person.add(project="street")
    for filters, keys in {
        "project=shop": [key],
        "project=shop&label=Bug&status=todo": [key],
        "project=street": [],
        "project=shop&status=done": [],
    }.items():
        assert listed(http, f"query={key}&{filters}") == keys, filters


def test_rows_cards_and_timelines_say_where_a_task_belongs(http, workspace, person):
    person.import_tasks(text="- Billing\n  - Add tax", project="shop")
    elsewhere = person.add("Announce", project="blog", dependsOn=["T-1"])
    scene.finish(workspace, fields={"project": "garden"})
    for path, words in {
        "/board": ">Part of T-1 Billing<",
        "/board?query=tax": ">shop · Part of T-1 Billing<",
        "/board?status=todo": ">shop · Part of T-1 Billing<",
        f"/tasks/{elsewhere}": '"truncate">shop<',
        "/inbox": ">garden · Review",
    }.items():
        assert words in http.get(path).text, path
    for key in ("T-2", elsewhere):
        assert http.get(f"/tasks/{key}").text.count("owner</strong> created the task") == 1
