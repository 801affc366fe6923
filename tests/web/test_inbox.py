from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.pages import done, open_first_item, press
from tests.support.scene import ask, finish, get_stuck
from tests.support.waiting import eventually


def test_each_action_by_thumb(visit, live):
    person = live.person
    person.set_attention_limit(items=20)
    question, accepted, reworked, later, dropped = ask(live), *(finish(live, f"Work {n}") for n in range(4))
    person.add("Waits for it", dependsOn=[dropped])
    page = open_first_item(visit("/"))

    page.get_by_role("button", name="That").click()
    done(page, "Answer sent")
    page.get_by_role("button", name="Accept").click()
    done(page, f"{accepted} accepted")
    accept = page.get_by_role("button", name="Accept").bounding_box()
    page.get_by_role("button", name="Rework").click()
    page.mouse.click(accept["x"] + 5, accept["y"] + 5)  # Shuts the sheet, and presses nothing under it.
    page.get_by_role("button", name="Rework").click()
    page.get_by_label("What should the next run change?").fill("Add a test.")
    page.get_by_role("button", name="Send back").click()
    done(page, f"{reworked} sent back")
    page.get_by_role("button", name="Later").click()
    page.get_by_role("button", name="In an hour").click()
    done(page, f"{later} put off")
    page.get_by_role("button", name="Drop").click()
    page.get_by_role("button", name="Drop the task").click()
    done(page, f"{dropped} dropped")
    open_first_item(page).get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    assert person.get_task(id=question)["questions"][0]["answer"] == "That"
    assert [person.status(key) for key in (accepted, reworked, dropped)] == ["done", "todo", "dropped"]
    assert person.get_task(id=reworked)["reworkNote"] == "Add a test."
    [put_off] = person.get_inbox(later=True)["items"]
    assert datetime.fromisoformat(put_off["laterUntil"]) < datetime.now(UTC) + timedelta(hours=1)
    page.get_by_role("link", name="Later").click()
    expect(page.get_by_role("link", name="Work 2")).to_be_visible()


def test_a_proposal_is_allowed_or_declined(visit, live):
    allowed, declined = keys = live.person.add(), live.person.add()
    for key in keys:
        live.agent.complete_task(**live.agent.claim(key), outcome="Built", nextStep=f"Ship {key}")
    page = visit(f"/tasks/{allowed}")
    page.get_by_role("link", name="Open in the Inbox").click()
    expect(page.get_by_role("article").get_by_text(f"Ship {allowed}")).to_be_visible()
    expect(page.get_by_role("button", name="Drop")).to_have_count(0)
    page.get_by_role("button", name="Accept and allow").click()
    done(page, f"{allowed} accepted, and its next step approved")
    page.get_by_role("button", name="Decline").click()
    done(page, f"Next step of {declined} declined")
    assert [live.person.status(key) for key in keys] == ["todo", "done"]
    expect(visit(f"/tasks/{declined}").get_by_text("declined the next step")).to_be_visible()


def test_a_parked_tasks_notice_leads_to_its_page_and_its_replaced_description(visit, live):
    key = live.agent.add(description="The old plan")
    live.person.update_task(id=key, description="The new plan")
    live.agent.update_task(id=key, status="backlog")
    page = open_first_item(visit("/"))
    expect(page.get_by_role("article").get_by_text(f"{key} is in the backlog")).to_be_visible()
    page.get_by_role("link", name=key, exact=True).click()
    page.get_by_text("The description before").click()
    expect(page.get_by_text("The old plan")).to_be_visible()


def test_each_action_by_key(desktop, server, live):
    person = live.person
    person.set_attention_limit(items=20)
    accepted, chosen, written = finish(live, "First"), ask(live, "Second"), ask(live)
    stuck, later, dropped = get_stuck(live), finish(live), finish(live)
    desktop.goto(f"{server.url}/inbox")

    for key, title in (("j", "Second"), ("k", "First")):
        press(desktop, key)
        expect(desktop.get_by_role("heading", name=title)).to_be_visible()
    press(desktop, "1", "a")  # 1 belongs to the Later sheet, which is shut.
    done(desktop, f"{accepted} accepted")
    press(desktop, "1")
    done(desktop, "Answer sent")
    press(desktop, "m", *"dark", "Control+Enter")  # In a field, these letters are no shortcuts.
    expect(desktop.get_by_role("button", name="Mark done")).to_be_visible()
    press(desktop, "a", "r", *"Retry", "Control+Enter")
    done(desktop, f"{stuck} sent back")
    press(desktop, "l", "Enter")
    done(desktop, f"{later} put off")
    press(desktop, "d", "Enter")
    done(desktop, f"{dropped} dropped")

    answers = [person.get_task(id=key)["questions"][0]["answer"] for key in (chosen, written)]
    assert answers == ["This", "dark"]
    statuses = [person.status(key) for key in (accepted, stuck, later, dropped)]
    assert statuses == ["done", "todo", "review", "dropped"]


def test_a_receipt_shows_its_gaps_and_what_accepting_allows(visit, live):
    step = "Deploy **v2** to [staging](https://example.com/production)"
    checks = [{"kind": "text", "contains": "green"}, {"kind": "human", "label": "Looks right"}]
    key = finish(
        live,
        fields={"checks": checks},
        outcome="Line\n" * 200,
        notDone=["No rollback"],
        unknowns=["Load"],
        nextStep=step,
    )
    page = visit(f"/inbox?task={key}")

    for text in ("No rollback", "Load", step):
        expect(page.get_by_text(text, exact=True)).to_be_in_viewport()
    expect(page.get_by_text("The receipt does not say so.")).to_be_visible()
    accept = page.get_by_role("button", name="Accept and allow")
    assert page.get_by_text(step).bounding_box()["y"] < accept.bounding_box()["y"]
    page.get_by_label("Looks right").check()
    accept.click()
    done(page, f"{key} accepted, and its next step approved")

    record = live.person.get_task(id=key)
    assert record["approvals"][0]["step"] == step
    assert [check["result"] for check in record["receipts"][0]["checks"]] == ["failed", "passed"]


def test_a_second_press_does_not_accept_the_next_item_unread(desktop, server, live):
    keys = [finish(live), finish(live)]
    desktop.clock.install()
    desktop.goto(f"{server.url}/inbox")
    desktop.clock.pause_at(
        datetime.now(UTC) + timedelta(minutes=10)
    )  # So no time passes between the presses.
    posts = []
    desktop.on("request", lambda request: request.method == "POST" and posts.append(request))
    desktop.keyboard.down("a")
    expect(desktop.get_by_role("link", name=keys[1])).to_be_visible()
    desktop.locator("#accept").evaluate("form => form.requestSubmit()")
    desktop.clock.resume()
    press(desktop)
    desktop.keyboard.down("a")  # Still held.
    desktop.reload()
    assert len(posts) == 1
    assert [live.person.status(key) for key in keys] == ["done", "review"]


def test_the_inbox_is_live_but_never_swaps_the_open_item(desktop, server, live):
    desktop.goto(f"{server.url}/inbox")
    first = ask(live, "First")
    desktop.get_by_label("Your answer").fill("Half a thought")

    second = finish(live, "Second")
    expect(desktop.locator("#inbox-count")).to_have_text("2")
    expect(desktop.get_by_label("Your answer")).to_have_value("Half a thought")
    expect(desktop.get_by_label("Your answer")).to_be_focused()

    desktop.get_by_label("Your answer").clear()
    press(desktop, "Escape")
    live.person.review_task(id=first, decision="drop")
    expect(desktop.get_by_text("That one is dealt with")).to_be_visible()
    expect(desktop.get_by_role("button", name="Accept")).to_have_count(0)
    press(desktop, "j")
    expect(desktop.get_by_role("link", name=second)).to_be_visible()


def test_a_refusal_keeps_what_was_typed_and_times_are_local(desktop, server, live):
    finish(live)
    desktop.goto(f"{server.url}/inbox")
    press(desktop, "l")
    desktop.get_by_label("Or at").fill("2020-01-01T09:00")
    desktop.get_by_role("button", name="Put off").click()
    done(desktop, "Until: must be after")
    expect(desktop.get_by_label("Or at")).to_have_value("2020-01-01T09:00")

    desktop.get_by_label("Or at").fill("2100-01-01T09:00")
    desktop.get_by_role("button", name="Put off").click()
    [item] = eventually(lambda: live.person.get_inbox(later=True)["items"])
    assert item["laterUntil"] == "2100-01-01T00:00:00Z"


def test_accepting_can_leave_the_step_unapproved(http, live):
    key = finish(live, nextStep="Publish it")
    receipt = live.person.get_inbox()["items"][0]["receiptId"]
    http.post("/inbox/review", data={"task": key, "receipt": receipt, "decision": "accept", "step": "skip"})
    record = live.person.get_task(id=key)
    assert (record["task"]["status"], record["approvals"]) == ("done", [])


def test_an_outdated_review_is_refused_in_plain_words(http, live):
    key = finish(live)
    form = {"task": key, "receipt": live.person.get_inbox()["items"][0]["receiptId"], "decision": "accept"}
    live.person.review_task(id=key, receiptId=form["receipt"], decision="rework", note="Again")
    response = http.post("/inbox/review", data=form)
    assert response.status_code == 409
    assert "that receipt no longer waits for review" in response.text
    assert live.person.status(key) == "todo"


@pytest.mark.parametrize(("items", "words"), [(1, "can start work"), (4, "pause soon"), (5, "are paused")])
def test_the_meter_shows_how_near_agents_are_to_being_refused(http, live, items, words):
    for _ in range(items):
        finish(live)
    page = http.get("/inbox").text
    assert f"Agents {words}" in page
    assert f"{items} of 5 · {items * 4} of 45 min" in page


def test_malformed_evidence_is_shown_but_not_linked(http, live):
    finish(
        live,
        artifacts=[
            7,
            None,
            {"uri": 1},
            {"kind": ["x"], "uri": "javascript:alert(1)"},
            {"uri": "a", "items": 1},
        ],
    )
    page = http.get("/inbox").text
    assert page.count(">malformed<") == 3
    assert "javascript:alert(1)" in page
    assert 'href="javascript' not in page
