"""The client's two ways to a server: plain HTTP within this machine, and any other, here HTTPS."""

import json
import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from claimboard.cli.client import Client
from claimboard.cli.refusals import Refused
from tests.support.ports import dead_address
from tests.support.receiver import Receiver


@pytest.fixture(params=["http", "https"])
def site(request, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver(tls if request.param == "https" else None) as site:
        site.url = f"{request.param}://127.0.0.1:{site.port}"
        yield site


def refusal_of(url, **options):
    with Client(url, "secret", **options) as client, pytest.raises(Refused) as raised:
        client.call("whoami")
    return raised.value.code


def test_a_call_carries_its_token_and_arguments_below_the_address(site):
    site.serve("/caf%C3%A9/api/v1/search", body=b'{"tasks": []}')
    with Client(f"{site.url}/café", "secret") as client:
        assert client.call("search", query="é") == {"tasks": []}
    [sent] = site.requests
    assert (sent.headers["authorization"], sent.json()) == ("Bearer secret", {"query": "é"})


def test_a_refusal_is_told_from_a_strangers_answer(site):
    refusal = json.dumps({"error": "forbidden", "message": "No.", "hint": "Ask."}).encode()
    site.serve("/api/v1/whoami", 403, body=refusal)
    assert refusal_of(site.url) == "forbidden"
    for status, body in ((502, b'{"error": "Bad gateway"}'), (200, b"<html>"), (200, b"\xff")):
        site.serve("/api/v1/whoami", status, body=body)
        assert refusal_of(site.url) == "unreachable"


def test_an_answer_that_is_cut_short_late_or_missing_is_none(site):
    site.serve("/api/v1/whoami", body=b"{}", Content_Length="99")
    assert refusal_of(site.url) == "unreachable"
    site.hang("/api/v1/whoami")
    assert refusal_of(site.url, timeout=0.05) == "unreachable"
    assert refusal_of(site.url.replace(urlsplit(site.url).netloc, dead_address())) == "unreachable"


def test_a_token_follows_no_redirect(site):
    site.serve("/api/v1/whoami", 307, Location=f"{site.url}/elsewhere")
    assert refusal_of(site.url) == "unreachable"
    assert [request.path for request in site.requests] == ["/api/v1/whoami"]


def test_a_server_on_this_machine_is_reached_past_a_proxy(shell, live):
    with Receiver() as proxy:
        for command in ("whoami", "export"):
            shell(live.person, command, http_proxy=proxy.url, no_proxy="", NO_PROXY="")
        assert proxy.requests == []


def test_a_call_that_is_far_too_large_is_refused_as_such(shell, live):
    assert "[too_large]" in shell(live.person, "add", "A", "-d", "-", input="x" * 30_000_000, code=2).stderr
