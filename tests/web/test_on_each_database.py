"""The pages' own SQL, in this process, on SQLite and on PostgreSQL."""

import pytest
from starlette.testclient import TestClient

from claimboard.api.app import create_app
from claimboard.api.web.session import KEY_HEADER, cookie_name
from claimboard.board.authentication import sessions
from claimboard.board.core import members
from claimboard.board.loop import receipts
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
