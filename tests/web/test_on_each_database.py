"""The pages' own SQL, in this process, on SQLite and on PostgreSQL."""

from starlette.testclient import TestClient

from api.app import create_app
from api.web.session import CSRF_HEADER, cookie_name, csrf_token
from board.accounts import sessions
from tests.support import scene


def test_every_page_reads_what_it_shows(board, workspace, person, rival, clock):
    thread = scene.fill(workspace)
    person.review_task(id="T-3", decision="later")
    session = workspace.apply(sessions.start, person.id)
    browser = TestClient(
        create_app(board, "unused"),
        "http://localhost",
        cookies={cookie_name(board.settings): session},
        headers={CSRF_HEADER: csrf_token(session)},
    )
    for path, words in {
        "/inbox": "Run migration 0042",
        "/inbox?later=1": "does not build on ARM",
        "/board": "Back-off works",
        "/board?label=docs": "Blocked",
        "/tasks/T-1": "Announce the new invoices",
        "/tasks/T-7/edit": 'value="T-1"',
        "/agents": "Holds T-4",
        f"/agents/{rival.id}": rival.id,
        f"/threads/{thread}": "8 of 50 runs",
    }.items():
        assert words in browser.get(path).text, path
    assert browser.post("/tasks/T-7/move", data={"seen": "todo", "side": "top"}).is_success
    unstorable = {"seen": "todo", "side": "above", "neighbour": "\0"}
    assert browser.post("/tasks/T-7/move", data=unstorable).status_code == 422
    assert browser.post("/push/subscribed", json={"endpoint": "https://push.test/1"}).json() is False

    clock.advance(hours=25)
    assert "Upgrade the image library" in browser.get("/inbox").text
