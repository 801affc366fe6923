"""The server's side of `claimboard login`. tests/cli/test_login.py has the command's."""

import pytest

from claimboard.api.web.session import KEY_HEADER
from tests.support.oauth import JSON
from tests.support.sessions import signed_in_http
from tests.support.workspace import Workspace


class Terminal:
    def __init__(self, http):
        self._http = http
        started = http.post("/api/v1/start_login", json={"machine": "laptop"}).json()
        self.code, self.token = started["code"], started["token"]
        self.page = f"/connect/terminal?code={self.code}"

    def state(self):
        return self._http.post("/api/v1/get_login", json={"token": self.token}).json()["state"]

    def whose(self):
        answer = self._http.get("/api/v1/whoami", headers={"Authorization": f"Bearer {self.token}"})
        return answer.json().get("id")


@pytest.fixture
def terminal(stranger):
    return Terminal(stranger)


def test_the_token_works_once_a_person_confirms_and_no_page_or_row_holds_it(
    app, board, workspace, person, terminal, owners_browser
):
    typed = terminal.code.lower().replace("-", " ")
    pages = owners_browser.get("/connect/terminal", params={"code": typed}).text
    assert all(words in pages for words in (terminal.code, "laptop", "another address"))
    assert (terminal.state(), terminal.whose()) == ("waiting", None)
    other = Workspace(board).person
    with signed_in_http(app, other) as others_browser:
        for browser, decision in (
            (owners_browser, "confirm"),
            (owners_browser, "confirm"),
            (others_browser, "confirm"),
        ):
            pages += browser.post(terminal.page, data={"decision": decision}).text
    assert pages.count("<h1>The terminal is logged in") == 3
    assert (terminal.state(), terminal.whose()) == ("confirmed", person.id)
    labels = [token["label"] for token in person.list_tokens(member="me")["tokens"]]
    assert labels == ["claimboard login on laptop", "admin token"]
    assert terminal.token not in pages + str(workspace.rows("SELECT * FROM logins"))


def test_a_copied_cookie_confirms_nothing(terminal, owners_browser):
    del owners_browser.headers[KEY_HEADER]
    assert owners_browser.get(f"{terminal.page}&decision=confirm").status_code == 200
    assert owners_browser.post(terminal.page, data={"decision": "confirm"}).status_code == 403
    guessed = owners_browser.post(terminal.page, data={"decision": "confirm", "session_key": terminal.token})
    assert guessed.headers["location"].startswith("/signin?next=%2Fconnect%2Fterminal%3Fcode")
    assert (terminal.state(), terminal.whose()) == ("waiting", None)


def test_a_denied_or_expired_code_gives_nothing(stranger, owners_browser, clock):
    denied, late = Terminal(stranger), Terminal(stranger)
    for decision in "deny", "confirm":
        assert "The login was denied" in owners_browser.post(denied.page, data={"decision": decision}).text
    clock.advance(minutes=10)
    assert "No terminal is waiting" in owners_browser.get(late.page).text
    assert owners_browser.post(late.page, data={"decision": "confirm"}).status_code == 404
    assert [(each.state(), each.whose()) for each in (denied, late)] == [("denied", None), ("expired", None)]


def test_strangers_start_only_so_many_and_only_with_a_plain_name(stranger):
    def start(machine):
        return stranger.post("/api/v1/start_login", json={"machine": machine}, headers=JSON).status_code

    assert start("Confirm this, says the owner") == 400
    assert [start("laptop") for _ in range(21)] == [200] * 20 + [429]
