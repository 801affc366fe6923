"""First run, consent, Settings and Connect, in a browser."""

import re
import uuid

from playwright.sync_api import expect

from claimboard.board.authentication import recovery
from tests.support.oauth import OAuthClient
from tests.support.pages import click
from tests.support.waiting import eventually

PASSWORD = "a long enough password"
HOSTILE = "<img src=x onerror=alert(1)>"


def test_the_server_prints_a_link_that_sets_up_the_board(server):
    link = re.search(r"http://\S+/join/\S+", server.log)[0]
    assert "Set up your board" in server.http.get(link).text


def test_from_first_run_to_a_connected_agent(page, server, site, check_page):
    workspace = uuid.uuid4().hex[:8]
    page.goto(recovery.password_link(server.board, workspace, None).url)
    check_page(page)
    page.get_by_label("Your name").fill("Ann")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Continue")
    expect(page.get_by_text(f"board {server.url}/api/mcp && claude mcp login board")).to_be_visible()

    page.goto(f"{server.url}/settings")
    click(page, re.compile("^Sign out$"))
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    client = OAuthClient(server.http, client_name=HOSTILE, redirect_uris=[f"{site.url}/callback"])
    page.goto(server.url + client.address())
    if page.get_by_label("Workspace").count():  # It is asked for once the server has several.
        page.get_by_label("Workspace").fill(workspace)
    page.get_by_label("Name or e-mail").fill("ann")
    page.get_by_label("Password").fill("not the password")
    click(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    check_page(page)
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Sign in")

    expect(page.get_by_role("heading", name=f"Connect {HOSTILE}?")).to_be_visible()
    expect(page.get_by_text(f"127.0.0.1:{site.port}")).to_be_visible()
    page.get_by_label("Name of the new agent").fill("builder")
    click(page, "Allow")
    page.wait_for_url(f"{site.url}/callback?*")
    code = re.search(r"code=(\w+)", page.url)[1]
    page.goto(f"{server.url}/connect")
    assert client.works(client.exchange(code).json())
    expect(page.get_by_role("listitem").filter(has_text="builder")).to_be_visible()
    check_page(page)

    page.goto(server.url + client.address())
    expect(page.get_by_label("An existing agent")).to_be_checked()
    expect(page.get_by_label("Name of the new agent")).to_be_hidden()
    check_page(page)
    click(page, "Deny")
    page.wait_for_url(f"{site.url}/callback?error=access_denied*")


def test_members_tokens_and_limits(visit, server, live, check_page):
    page = visit("/settings")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("E-mail").fill("ann@example.com")
    click(page, "Save")
    expect(page.locator("#toast")).to_have_text("Saved")
    assert live.person.get_account()["email"] == "ann@example.com"
    check_page(page)

    live.member("person", HOSTILE)
    page.get_by_role("link", name="Members").click()
    page.get_by_label("Their name").fill("Ben")
    click(page, "Invite")
    assert "Join the board" in server.http.get(page.locator(".secret pre").inner_text()).text
    check_page(page)
    click(page, f"Remove {HOSTILE}")
    expect(page.locator("#toast")).to_have_text(f"{HOSTILE} was removed")

    page.get_by_role("link", name="Tokens").click()
    page.get_by_label("The agent's name").fill("nightly")
    click(page, "Create agent")
    bearer = {"Authorization": f"Bearer {page.locator('.secret pre').inner_text()}"}
    assert server.http.get("/api/v1/whoami", headers=bearer).json()["name"] == "nightly"
    check_page(page)
    click(page, "Revoke nightly")
    expect(page.locator("#toast")).to_have_text("Revoked")
    assert server.http.get("/api/v1/whoami", headers=bearer).status_code == 401

    page.get_by_role("link", name="Limits").click()
    page.get_by_label("Items").fill("3")
    click(page, "Save")
    expect(page.get_by_text("0 of 3 items, and 0 of 45 minutes")).to_be_visible()
    check_page(page)


def test_a_webhook_and_its_delivery_log(visit, live, site, check_page):
    page = visit("/settings/notifications")
    expect(page.locator("[data-if-push]:visible")).to_have_count(1)
    check_page(page)
    page.get_by_role("link", name="Webhooks").click()
    page.get_by_label("Address").fill(site.serve("/hook", 500, 200))
    page.get_by_text("Events: all").click()
    page.get_by_label("task.created").check()
    click(page, "Add webhook")
    expect(page.locator(".secret pre")).to_contain_text("whsec_")
    check_page(page)
    page.get_by_role("link", name="127.0.0.1").click()
    expect(page.get_by_role("definition").last).to_have_text("task.created")
    click(page, "Send a test")
    expect(page.get_by_text("Failed", exact=True)).to_be_visible()
    click(page, "Send again")
    expect(page.get_by_text("Delivered", exact=True)).to_be_visible()

    site.serve("/hook", 500, 200)  # The second attempt comes a second after the last event.
    live.person.add()
    expect(page.get_by_role("listitem").filter(has_text="2 attempts")).to_contain_text("Delivered")
    check_page(page)


def test_each_client_has_its_set_up(http, server):
    for client, expected in {
        "codex": f"codex mcp add board --url {server.url}/api/mcp",
        "cursor": "~/.cursor/mcp.json",
        "chatgpt": "needs a public HTTPS address",
        "other": "Streamable HTTP",
    }.items():
        assert expected in http.get("/connect", params={"client": client}).text


def click_twice(page, button):
    """The second click comes while the first one's post is under way."""
    posts = []
    page.route(
        "**/*", lambda route: posts.append(route) if route.request.method == "POST" else route.fallback()
    )
    box = page.get_by_role("button", name=button).bounding_box()
    for _ in range(2):
        with page.expect_console_message(lambda message: message.text == "sent"):
            page.mouse.click(box["x"] + 5, box["y"] + 5)
    eventually(lambda: page.wait_for_timeout(10) or posts)
    posts[0].continue_()
    return posts


def test_a_double_click_joins_once_and_connects_once(open_page, server, live, site):
    page = open_page()
    # It speaks once the page has let a post go or held it back, but not while it fetches the key.
    page.add_init_script(
        """addEventListener("submit", ({ target }) => target.elements.session_key?.disabled || console.log("sent"))"""
    )
    page.goto(live.person.invite_person(name="Ben")["url"])
    page.get_by_label("Password").fill(PASSWORD)
    posts = click_twice(page, "Continue")
    page.wait_for_url("**/inbox")
    assert len(posts) == 1

    client = OAuthClient(server.http, redirect_uris=[f"{site.url}/callback"])
    page.goto(server.url + client.address())
    posts = click_twice(page, "Allow")
    page.wait_for_url(f"{site.url}/callback?code=*")
    assert len(posts) == 1
    assert client.works(client.exchange(re.search(r"code=(\w+)", page.url)[1]).json())


def test_confirming_a_terminals_code_and_a_revoked_agents_page(visit, server, live, check_page):
    started = server.http.post("/api/v1/start_login", json={"machine": "laptop"}).json()
    page = visit("/connect/terminal")
    page.get_by_label("The code").fill(started["code"].lower())
    click(page, "Continue")
    expect(page.get_by_text("this browser's address")).to_be_visible()
    check_page(page)
    click(page, "Confirm")
    expect(page.get_by_role("heading", name="The terminal is logged in")).to_be_visible()
    bearer = {"Authorization": f"Bearer {started['token']}"}
    assert server.http.get("/api/v1/whoami", headers=bearer).json()["id"] == live.person.id

    live.agent.complete_task(**live.agent.claim(live.person.add()), outcome="Done")
    live.person.remove_agent(id=live.agent.id)
    check_page(visit(f"/agents/{live.agent.id}"))
