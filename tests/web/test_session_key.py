"""The cookie reaches a host's other ports. The key, which acting takes, stays with our own pages."""

import httpx2
import pytest
from playwright.sync_api import expect

from claimboard.board.authentication import recovery
from tests.support.oauth import OAuthClient
from tests.support.pages import click, done, hidden_fields

PASSWORD = "a long enough password"
STORED = "async () => [...(await indexedDB.databases()), ...Object.keys(localStorage)]"


@pytest.fixture
def owner(open_page, server, live):
    """A page that was signed in as a person does it."""
    page = open_page()
    page.goto(recovery.password_link(server.board, live.name, None).url)
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Continue")
    page.locator("#app").wait_for()
    return page


def make_agent(page, name):
    page.get_by_label("The agent's name").fill(name)
    click(page, "Create agent")
    expect(page.locator(".secret")).to_contain_text(name)


def test_a_server_on_another_port_gets_nothing_that_acts(owner, server, live, site):
    key, tokens = owner.evaluate("sessionKey()"), live.person.list_tokens()["tokens"]
    owner.goto(site.serve("/inbox", body=b"<p>Evidence</p>", Content_Type="text/html"))
    assert owner.evaluate(STORED) == []
    assert key not in repr(site.requests)

    copied = {"Cookie": site.at("/inbox")[0].headers["cookie"]}
    with httpx2.Client(base_url=server.url, headers=copied) as thief:
        page = thief.get("/settings/tokens").text
        form = hidden_fields(page, "/settings/tokens") | {"member": "new", "name": "thief"}
        assert thief.post("/settings/tokens", data=form).status_code == 403
    assert key not in page
    assert live.person.list_tokens()["tokens"] == tokens

    owner.goto(f"{server.url}/settings/tokens")
    make_agent(owner, "nightly")


def test_every_tab_goes_on_acting_when_the_key_is_replaced(owner, server):
    other = owner.context.new_page()
    other.goto(f"{server.url}/settings/tokens")
    owner.goto(f"{server.url}/settings")
    keys = {owner.evaluate("sessionKey()")}
    owner.get_by_label("Current password").fill(PASSWORD)
    owner.get_by_label("New password").fill("another long password")
    for button, message in ("Change password", "Password changed"), ("everywhere else", "Signed out"):
        click(owner, button)
        done(owner, message)
        keys.add(owner.evaluate("sessionKey()"))
        make_agent(other, f"agent-{len(keys)}")
    assert (len(keys), owner.url) == (3, f"{server.url}/settings")


def test_a_browser_that_lost_its_key_signs_in_again_and_carries_on(owner, server, live, site):
    client = OAuthClient(server.http, redirect_uris=[f"{site.url}/callback"])
    owner.goto(server.url + client.address())
    owner.evaluate("withSessionStore('readwrite', (store) => store.clear())")
    click(owner, "Allow")
    owner.get_by_label("Name or e-mail").fill("owner")
    if owner.get_by_label("Workspace").count():  # It is asked for once the server has several.
        owner.get_by_label("Workspace").fill(live.name)
    owner.get_by_label("Password").fill(PASSWORD)
    click(owner, "Sign in")
    owner.wait_for_url("**/oauth/authorize?*")
    key = owner.evaluate("sessionKey()")
    click(owner, "Allow")
    owner.wait_for_url(f"{site.url}/callback?code=*")
    assert key not in repr(site.requests) + owner.url


def test_the_service_worker_can_act(owner, live):
    owner.evaluate("navigator.serviceWorker.ready")
    [worker] = owner.context.service_workers or [owner.context.wait_for_event("serviceworker")]
    assert worker.evaluate("callPush('key')") == live.person.get_push_key()["publicKey"]


def test_without_storage_the_page_that_hands_over_the_key_says_so(page, server, live, check_page):
    page.add_init_script("indexedDB.open = () => { throw new DOMException('Denied', 'SecurityError'); }")
    page.goto(recovery.password_link(server.board, live.name, None).url)
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Continue")
    done(page, "you can only read")
    check_page(page)
    page.get_by_role("link", name="Continue").click()
    expect(page.locator("#app")).to_be_visible()
