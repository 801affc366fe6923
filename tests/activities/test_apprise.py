"""Apprise runs in another process, outside this folder's fence, so every URL that is sent names the mock itself."""

import pytest

from tests.support.notifications import ask, log_of
from tests.support.receiver import Receiver
from tests.support.workspace import refused

# Each send starts a process, and nothing here depends on the database.
pytestmark = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)


def test_a_target_hears_of_new_items_with_markup_disarmed_and_keeps_its_secret(
    workspace, person, site, deliver
):
    created = person.create_apprise_target(url=f"ntfy://me:hunter2@127.0.0.1:{site.port}/topic")
    ask(workspace, "@everyone <!channel> [here](http://a.test)")
    deliver(created["receiverId"])

    test, question = (sent.json() for sent in site.requests)
    assert (test["title"], question["title"]) == ("A test from Claimboard", "T-1 has a question")
    assert question["message"].replace("\N{ZERO WIDTH SPACE}", "_").splitlines() == [
        "A task",
        "@_everyone <_!channel> [here]_(http://a.test)",
        f"http://127.0.0.1:8700/inbox?item={person.get_inbox()['items'][0]['itemId']}",
    ]
    shown = [created, person.list_receivers(), person.list_events(), log_of(person, created["receiverId"])]
    assert "hunter2" not in str(shown)
    assert "topic" not in str(shown)


@pytest.fixture
def outcome(person, deliver):
    def run(url):
        id = person.create_apprise_target(url=url)["receiverId"]
        deliver(id)
        return log_of(person, id)[0]["outcome"]

    return run


def test_a_target_reaches_no_private_address(outcome, site, configure):
    configure(fetch_allow="")
    assert "FETCH_ALLOW" in outcome(f"json://127.0.0.1:{site.port}/")
    assert not site.requests


def test_a_url_that_names_a_file_is_not_taken(outcome, certified, authority, tmp_path, monkeypatch):
    (file := tmp_path / "private.json").write_text('{"text": "private words"}')
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(ca))
    with Receiver(certified("127.0.0.1")) as site:
        seen = outcome(f"workflow://127.0.0.1:{site.port}/flow/signature?template={file}")
    assert not site.requests
    assert "does not take this URL" in seen


def test_a_url_that_apprise_does_not_know_is_reported(outcome):
    assert "mistyped" in outcome("slakc://token")


def test_what_is_no_url_or_acts_on_the_server_is_refused(person):
    for url in ("slack", "a://b c://d", "SYSLOG://x", "dbus://x", "/a/file.yml"):
        with refused("invalid_argument"):
            person.create_apprise_target(url=url)
