"""What happens elsewhere must neither lose what a person typed nor decide for them."""

import html
import re

from playwright.sync_api import expect

from tests.support.pages import click, done, press
from tests.support.scene import ask, finish
from tests.support.sessions import sign_in


def test_no_later_redraw_opens_another_item_either(http, live):
    first = finish(live)
    finish(live)
    page = http.get("/inbox").text
    live.person.review_task(id=first, decision="drop")
    for _ in range(2):
        page = http.get(html.unescape(re.search('data-live="(.*?)"', page)[1]) or "/inbox").text
        assert "That one is dealt with" in page


def test_an_answer_outlives_its_question(desktop, server, live):
    asked, finished = ask(live), finish(live)
    desktop.goto(f"{server.url}/inbox")
    press(desktop, "m", *"I would ")
    live.person.review_task(id=asked, decision="drop")
    expect(desktop.locator("#offline")).to_contain_text("no longer waits")
    press(desktop, *"just add it")  # Outside the field, J would open the next item and A accept it.
    expect(desktop.get_by_label("Your answer")).to_have_value("I would just add it")
    desktop.get_by_role("link", name="Next item").click()
    expect(desktop.get_by_role("button", name="Accept")).to_be_visible()
    assert live.person.status(finished) == "review"


def test_an_item_that_has_just_arrived_takes_no_key(desktop, server, live):
    desktop.goto(f"{server.url}/inbox")
    desktop.evaluate("""new MutationObserver((_, observer) => {
        if (!document.querySelector("#accept")) return;
        observer.disconnect();
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
    }).observe(document.querySelector("#main"), { childList: true, subtree: true })""")
    key = finish(live)
    expect(desktop.get_by_role("button", name="Accept")).to_be_visible()
    press(desktop)
    assert live.person.status(key) == "review"
    press(desktop, "a")
    done(desktop, f"{key} accepted")


def test_a_form_can_be_sent_after_signing_in_again(desktop, server, live):
    desktop.goto(f"{server.url}/tasks/new")
    desktop.get_by_label("Title").fill("Typed at length")
    desktop.context.clear_cookies()
    press(desktop, "Control+Enter")
    done(desktop, "You are signed out")
    sign_in(desktop, server, live.person)
    press(desktop, "Control+Enter")
    done(desktop, "T-1 created")


def test_unsent_text_outlives_another_item_and_a_new_sign_in(desktop, server, live):
    first, _ = ask(live), ask(live)
    answer = desktop.get_by_label("Your answer")
    desktop.goto(f"{server.url}/inbox")
    answer.fill("Half a thought")
    desktop.get_by_role("link", name="Next item").click()
    expect(answer).to_have_value("")
    desktop.get_by_role("link", name="Previous item").click()
    expect(answer).to_have_value("Half a thought")

    comment = desktop.get_by_role("textbox", name="Comment")
    desktop.goto(f"{server.url}/tasks/{first}")
    comment.fill("Another")
    desktop.context.clear_cookies()  # As after a change of password elsewhere.
    desktop.reload()
    desktop.wait_for_url("**/signin?*")
    sign_in(desktop, server, live.person).goto(f"{server.url}/tasks/{first}")
    expect(comment).to_have_value("Another")
    click(desktop, "Comment")
    done(desktop, "Comment added")
    desktop.reload()
    expect(comment).to_have_value("")

    desktop.goto(f"{server.url}/inbox")
    expect(answer).to_have_value("Half a thought")
    click(desktop, "Sign out")
    desktop.wait_for_url("**/signin*")
    assert desktop.evaluate("sessionStorage.length") == 0


def test_later_speaks_in_the_browsers_zone(desktop, server, live):
    key = finish(live)
    desktop.goto(f"{server.url}/inbox")
    click(desktop, "Later")
    desktop.get_by_label("Or at").fill("2020-05-01T09:00")
    click(desktop, "Put off")
    done(desktop, re.compile(r"must be after \w+ \d+, \d{4}, \d+:\d\d\s[AP]M"))
    desktop.get_by_label("Or at").fill("2099-05-01T09:00")
    click(desktop, "Put off")
    desktop.locator("dialog[open]").wait_for(state="detached")
    done(desktop, re.compile(rf"{key} put off until May 1, 2099, 9:00\sAM"))
    assert live.person.get_inbox(later=True)["items"][0]["laterUntil"] == "2099-05-01T00:00:00Z"
