"""What holds for every page."""

import pytest
from playwright.sync_api import expect

from tests.support import scene
from tests.support.sessions import signed_in_http

HOSTILE = "\"'></title></textarea><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}" + "W" * 15


def test_every_page_is_accessible_and_fits(visit, live, check_page):
    check_page(visit("/inbox"))
    thread = scene.fill(live)
    for path in (
        *("/inbox?task=T-2", "/board", "/board?query=invoices", "/tasks/T-1", "/tasks/T-1/edit"),
        *("/agents", f"/agents/{live.agent.id}", f"/threads/{thread}"),
    ):
        check_page(visit(path))
    page = visit("/inbox?task=T-1")
    check_page(page)
    page.get_by_role("button", name="Later").click()
    check_page(page)


def test_the_accessibility_check_can_fail(open_page, check_page):
    page = open_page()
    page.set_content("<button></button>")
    with pytest.raises(AssertionError, match="button-name"):
        check_page(page)


def test_hostile_text_stays_text(visit, page, server, live):
    agent = live.member("agent", HOSTILE)
    markdown = f"{HOSTILE} ![x](http://127.0.0.1:1/x.png) [x](javascript:alert(3))"
    fields = {"project": HOSTILE, "labels": [HOSTILE], "description": markdown}
    receipt = {
        "outcome": markdown,
        "notDone": [HOSTILE],
        "nextStep": HOSTILE,
        "artifacts": [{"uri": HOSTILE}],
    }
    scene.finish(live, HOSTILE, agent, fields, **receipt)
    scene.ask(live, HOSTILE, agent, HOSTILE, [HOSTILE])
    thread = scene.delegate(live, agent, live.rival, markdown, markdown)
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    for path in (
        "/inbox?task=T-1",
        "/inbox?task=T-2",
        "/board",
        "/tasks/T-1",
        f"/agents/{agent.id}",
        f"/threads/{thread}",
    ):
        expect(visit(path).get_by_text(HOSTILE).filter(visible=True).first).to_be_visible()
        expect(page.locator("main :is(img, script, a[href^=javascript])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    expect(visit("/tasks/T-1/edit").get_by_label("Description")).to_have_value(markdown)
    assert all(url.startswith(f"{server.url}/") for url in requests)


def test_a_page_says_when_it_is_no_longer_live(desktop, server, live):
    desktop.route("**/live", lambda route: route.abort())
    desktop.goto(f"{server.url}/board")
    desktop.context.set_offline(True)
    expect(desktop.locator("#offline")).to_have_text("Reconnecting…")
    live.person.add("Made meanwhile")
    desktop.unroute("**/live")
    desktop.context.set_offline(False)
    expect(desktop.get_by_text("Made meanwhile")).to_be_visible()
    expect(desktop.locator("#offline")).to_be_empty()

    desktop.context.clear_cookies()
    live.person.add("Not for strangers")
    expect(desktop.locator("#offline")).to_contain_text("You are signed out")


@pytest.mark.parametrize("path", ["/", "/inbox", "/board", "/live", "/tasks/new", "/tasks/T-1"])
def test_a_stranger_is_sent_to_sign_in(server, path):
    response = server.http.get(path, headers={"Accept": "text/html"})
    assert response.status_code == 303
    assert response.headers["location"].startswith("/inbox" if path == "/" else "/signin")


def test_nothing_crosses_workspaces(server, live):
    scene.ask(live, "Secret")
    item = live.person.get_inbox()["items"][0]
    with signed_in_http(server, server.workspace().person) as other:
        assert other.get(f"/tasks/{item['taskId']}").status_code == 404
        assert "Secret" not in other.get("/inbox", params={"item": item["itemId"]}).text
        answered = other.post("/inbox/answer", data={"question": item["questionId"], "answer": "x"})
        assert answered.status_code == 404


def test_a_bad_address_gets_a_page_that_says_so(http):
    for path, status, words in [
        ("/nowhere", 404, "There is no page at this address."),
        ("/tasks/T-9", 404, "There is no task"),
        ("/tasks/%00", 400, "NUL"),
        ("/inbox?item=%00", 400, "NUL"),
        ("/board?status=lost", 400, "Status: Input should be"),
        ("/inbox?later=perhaps", 400, "incomplete"),
    ]:
        response = http.get(path)
        assert response.status_code == status
        assert response.headers["content-type"] == "text/html; charset=utf-8"
        assert words in response.text
