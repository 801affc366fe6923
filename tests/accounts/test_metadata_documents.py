"""Clients whose id is the address of a document. Every name here is the tests' own mock, or is not found."""

import json
import socket
import ssl
from itertools import count

import pytest
import trustme

from claimboard.activities.fetching import Fetcher
from claimboard.api.oauth import clients
from tests.support.oauth import CALLBACK, OAuthClient
from tests.support.receiver import Receiver

DOCUMENTS = count()
REMOTE = "https://client.test/back"


@pytest.fixture(scope="module")
def mock():
    authority = trustme.CA()
    server, trust = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("client.test").configure_cert(server)
    authority.configure_trust(trust)
    with Receiver(server) as receiver:
        receiver.trust = trust
        yield receiver


@pytest.fixture
def site(mock, monkeypatch):
    async def resolve(name):
        if name != "client.test" or not mock.online:
            raise socket.gaierror
        return ["127.0.0.1"]

    mock.online, mock.allowed = True, "client.test"
    mock.requests.clear()
    monkeypatch.setattr(clients, "fetcher_for", lambda _: Fetcher(mock.allowed, resolve, mock.trust))
    return mock


@pytest.fixture
def publish(site, stranger):
    def publish(status=200, path=None, **changes):
        path = path or f"/{next(DOCUMENTS)}.json"
        url = f"https://client.test:{site.port}{path}"
        document = {
            "client_id": url,
            "client_name": "Published",
            "redirect_uris": [CALLBACK, REMOTE],
        } | changes
        site.serve(path, status, body=json.dumps(document).encode(), Location="/elsewhere")
        return OAuthClient(stranger, url)

    return publish


def test_a_published_client_connects_and_only_a_persons_visit_fetches(
    publish, site, stranger, owners_browser, agent
):
    client = publish()
    stranger.get(client.address())
    client.exchange("unknown")
    assert not site.requests
    page = owners_browser.get(client.address()).text
    assert "Connect Published?" in page
    assert "Published by <strong>client.test" in page
    assert client.works(client.refresh(client.connect(owners_browser, agent)).json())
    assert len(site.requests) == 1


def test_a_changed_document_counts_after_five_minutes(publish, owners_browser, clock, workspace):
    client = publish(path=f"/{workspace.name}")
    assert owners_browser.get(client.address()).status_code == 200
    publish(path=f"/{workspace.name}", redirect_uris=[REMOTE])
    clock.advance(minutes=5)
    assert owners_browser.get(client.address()).status_code == 400


def test_a_faulty_document_is_refused_with_its_fault(publish, owners_browser):
    for changes, fault in [
        ({"client_id": "https://client.test/other"}, "describes another client"),
        ({"redirect_uris": ["javascript:alert(1)"]}, "must use https"),
        ({"redirect_uris": [REMOTE]}, "Redirect URI is not supported"),
        ({"token_endpoint_auth_method": "client_secret_basic"}, "client authentication"),
        ({"padding": "x" * 20_000}, "over 16,000 bytes"),
        ({"status": 404}, "answered 404"),
        ({"status": 302}, "answered 302"),
        ({"path": "/"}, "must have a path"),
        ({"path": "/a/../b"}, "dot segment"),
    ]:
        page = owners_browser.get(publish(**changes).address())
        assert (page.status_code, fault in page.text) == (400, True), changes


def test_a_private_address_is_not_fetched(publish, site, owners_browser):
    site.allowed = ""
    assert "not a public address" in owners_browser.get(publish().address()).text
    assert not site.requests


def test_an_offline_server_serves_only_local_programs_and_says_so(publish, site, owners_browser, agent):
    client, site.online = publish(), False
    assert owners_browser.get(client.address(redirect_uri=REMOTE)).status_code == 400
    assert "Unconfirmed: the server could not reach client.test" in owners_browser.get(client.address()).text
    assert client.works(client.connect(owners_browser, agent))
    site.online = True
    assert owners_browser.get(client.address(redirect_uri=REMOTE)).status_code == 200


def test_a_firewalls_answer_counts_as_offline(publish, owners_browser):
    client = publish(status=403)
    assert "Unconfirmed" in owners_browser.get(client.address()).text
    assert "answered 403" in owners_browser.get(client.address(redirect_uri=REMOTE)).text


def test_an_outage_does_not_loosen_a_document_that_was_read(publish, site, owners_browser, clock):
    client = publish(redirect_uris=[REMOTE])
    owners_browser.get(client.address(redirect_uri=REMOTE))
    site.online = False
    clock.advance(hours=1)
    assert owners_browser.get(client.address()).status_code == 400


def test_a_client_keeps_its_agent_and_its_row_through_a_failed_fetch(
    publish, site, owners_browser, person, rival, clock
):
    client, site.online = publish(), False
    client.connect(owners_browser, rival)
    for is_online in True, False:
        site.online = is_online
        clock.advance(minutes=5)
        page = owners_browser.get(client.address(redirect_uri=REMOTE)).text
        assert "Connect Published?" in page
        assert ('value="existing" checked' in page, f'value="{rival.id}" selected' in page) == (True, True)
        client.connect(owners_browser, rival)
    assert [row["label"] for row in person.list_tokens(kind="oauth")["tokens"]] == ["Published"]
