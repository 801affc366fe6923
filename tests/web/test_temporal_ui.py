"""The embedded Temporal's UI works in a browser, and none of its ports serves a page of another site."""

import re
import signal

import httpx2
import pytest
from playwright.sync_api import Error, expect

from claimboard.runtime.temporal.embedded import UI_OFFSET
from tests.support.server import Server


@pytest.fixture
def ui(server):
    return f"http://127.0.0.1:{server.settings.temporal_port + UI_OFFSET}"


@pytest.fixture
def claim(server, live):
    """The path of a live claim's workflow."""
    lease = live.agent.claim(live.person.add())
    server.caught_up()
    return f"/namespaces/default/workflows/claim-{lease['runId']}"


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def test_the_ui_lists_a_claim_and_shows_its_input_and_summary(page, ui, claim):
    failures = []
    page.on("pageerror", lambda error: failures.append(error))
    page.goto(ui, timeout=120_000)
    page.get_by_role("link", name=claim.rpartition("/")[2]).first.click()
    expect(page.get_by_text('"workspace_id"').first).to_be_visible()
    page.get_by_role("tab", name="User Metadata").click()
    expect(page.frame_locator("iframe").first.locator("main")).to_contain_text("T-1")
    assert not failures


def test_only_the_uis_own_pages_may_read_or_signal(ui, claim):
    def statuses(**headers):
        with httpx2.Client(base_url=f"{ui}/api/v1", headers=headers, trust_env=False) as client:
            return client.get(claim).status_code, client.post(f"{claim}/signal/hello", json={}).status_code

    assert statuses(Host="other.test") == (403, 403)
    assert statuses(Host="other.test", Origin="http://other.test") == (403, 403)
    for origin in ("http://other.test", "http://127.0.0.1", "null"):
        assert statuses(Origin=origin) == (403, 403)
    assert statuses(Origin=ui) == (200, 200)


def test_every_port_of_temporal_itself_refuses_a_browser_or_is_refused_by_it(server, claim, page):
    def outcome(port):
        url = f"http://127.0.0.1:{port}/api/v1{claim}"
        try:
            hosts = {}, {"Host": "other.test"}, {"Host": "localhost"}
            statuses = {httpx2.get(url, headers=host, trust_env=False).status_code for host in hosts}
        except httpx2.TransportError:
            return "gRPC"  # No browser speaks HTTP/2 without TLS.
        if statuses == {403}:
            return "guarded"
        with pytest.raises(Error, match="ERR_UNSAFE_PORT"):
            page.goto(url)
        return "hidden"

    sockets = server.child("start-dev").net_connections("tcp")
    assert {outcome(one.laddr.port) for one in sockets if one.status == "LISTEN"} == {
        "gRPC",
        "guarded",
        "hidden",
    }


def test_a_page_that_waits_for_events_does_not_spoil_the_servers_stop(page, tmp_path):
    with Server(tmp_path) as server:
        live = server.workspace()
        lease = live.agent.claim(live.person.add())
        server.caught_up()
        ui = f"http://127.0.0.1:{server.settings.temporal_port + UI_OFFSET}"
        with page.expect_request(re.compile("waitNewEvent=true")):
            page.goto(f"{ui}/namespaces/default/workflows/claim-{lease['runId']}")
        expect(page.get_by_text('"workspace_id"').first).to_be_visible()
        assert server.stop(signal.SIGINT) == 0
        assert "Traceback" not in server.log
