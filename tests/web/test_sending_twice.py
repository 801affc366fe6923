"""A form that reaches the server twice acts once."""

import re

from playwright.sync_api import expect

from tests.support.pages import done, hidden_fields, press


def comments(live, key):
    return [comment["text"] for comment in live.person.get_task(id=key)["comments"]]


def test_a_form_whose_answer_was_lost_can_be_sent_again(desktop, server, live):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    key = live.person.add()
    desktop.goto(f"{server.url}/tasks/{key}")
    desktop.route("**/comment", lose_the_answer, times=1)
    press(desktop, "m", *"Go on", "Control+Enter")
    done(desktop, "cannot be reached")
    expect(desktop.locator(".timeline")).to_contain_text("Go on")  # The page has been redrawn since.
    press(desktop, "Control+Enter")
    done(desktop, "Comment added")
    assert comments(live, key) == ["Go on"]

    press(desktop, "Escape", "m", *"Go on", "Control+Enter")  # This time it is meant.
    expect(desktop.locator(".timeline").get_by_text("Go on")).to_have_count(2)


def test_a_repeated_post_gets_the_first_result_and_a_changed_one_its_own(http, live):
    for page, action, field, result in [
        ("/tasks/new", "/tasks/new", "title", r"T-\d+ created"),
        (f"/agents/{live.agent.id}", f"/agents/{live.agent.id}/message", "text", r"/threads/\w+/cancel"),
        ("/settings/tokens", "/settings/tokens", "name", r"cb_\w+"),
    ]:
        form = hidden_fields(http.get(page).text, action)
        first, repeated, changed = (
            re.search(result, http.post(action, data=form | {field: text}).text)[0]
            for text in ("One", "One", "Two")
        )
        assert first == repeated != changed
