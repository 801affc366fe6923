"""No press decides on something that the person has not seen: two people at once, and slow double taps."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from claimboard.board.core import inbox
from tests.support.pages import click, done, press
from tests.support.scene import ask, ask_and_finish, finish, get_stuck
from tests.support.sessions import sign_in
from tests.support.shell import Shell, gate, has_ended
from tests.support.waiting import eventually

SMALL_PHONE = {"width": 320, "height": 568}


def button(page, name):
    return page.get_by_role("button", name=name).first


def waiting(live):
    return [(item["kind"], item["key"]) for item in live.person.get_inbox()["items"]]


class Thumb:
    """Taps twice, 620 ms apart by the page's own clock, which otherwise stands still."""

    def __init__(self, page):
        self.page, self.posts = page, []
        page.on("request", lambda request: request.method == "POST" and self.posts.append(request))
        page.clock.install()
        page.clock.pause_at(datetime.now(UTC) + timedelta(minutes=10))

    def read(self):
        self.page.clock.run_for(1000)

    def tap(self, control):
        """Where it is, whether or not it takes the tap."""
        control.scroll_into_view_if_needed()
        box = control.bounding_box()
        self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def taps_in_vain(self, control):
        sent = len(self.posts)
        control.wait_for()
        self.page.clock.run_for(620)
        self.tap(control)
        control.press("Enter")
        if key := control.get_attribute("data-key"):
            self.page.keyboard.press(key)
        assert self.page.locator("body[aria-busy]").count() == 0
        assert len(self.posts) == sent

    def decides(self, control, message):
        self.read()
        self.tap(control)
        expect(self.page.locator("#toast")).to_contain_text(message)


@pytest.fixture
def phone(open_page, server, live):
    live.person.set_attention_limit(items=50, minutes=500)
    return sign_in(open_page("phone"), server, live.person)


def test_a_slow_double_tap_decides_on_one_item(phone, server, live):
    def propose():
        key = live.person.add()
        live.agent.complete_task(**live.agent.claim(key), outcome="Built", nextStep="Ship")
        return key

    allowed, skipped = finish(live, nextStep="Pay 5"), finish(live, nextStep="Pay 500")
    accepted, _, stuck = finish(live), ask(live), get_stuck(live)
    reworked, later, dropped, _, declined = finish(live), finish(live), finish(live), ask(live), propose()
    for text in ("One", "Two"):
        live.apply(inbox.notice, text)
    thumb = Thumb(phone)
    phone.goto(f"{server.url}/inbox")
    thumb.read()
    thumb.tap(phone.get_by_role("region", name="Items").get_by_role("listitem").first)

    for names, message in [
        (["Accept and allow"], f"{allowed} accepted, and"),
        (["Accept only"], f"{skipped} accepted"),
        (["Accept"], f"{accepted} accepted"),
        (["This"], "Answer sent"),
        (["Mark done"], f"{stuck} marked done"),
        (["Rework", "Send back"], f"{reworked} sent back"),
        (["Later", "In a week"], f"{later} put off"),
        (["Drop", "Drop the task"], f"{dropped} dropped"),
        (["Send answer"], "Answer sent"),
        (["Decline"], f"{declined} declined"),
        (["Dismiss"], "Notice dismissed"),
    ]:
        for name in names:
            if name.startswith("Send"):
                phone.get_by_role("textbox").fill("In my own words")
            thumb.taps_in_vain(button(phone, name))
            if name != names[-1]:
                assert phone.locator("dialog[open]").count() == 0
                thumb.read()
                thumb.tap(button(phone, name))
        thumb.decides(button(phone, names[-1]), message)
    thumb.taps_in_vain(button(phone, "Dismiss"))
    assert (len(thumb.posts), waiting(live)) == (11, [("notice", None)])


def test_a_slow_double_tap_moves_a_task_once(phone, server, live):
    key = live.person.add(status="backlog")
    thumb = Thumb(phone)
    phone.goto(f"{server.url}/tasks/{key}")
    for name, message in [
        ("Move to To do", "up for taking"),
        ("Take it", "is yours"),
        ("Finish", "is done"),
        ("Reopen", "up for taking"),
        ("Drop", "is dropped"),
        ("Restore", "up for taking"),
        ("Mark done", "is done"),
    ]:
        thumb.taps_in_vain(button(phone, name))
        thumb.decides(button(phone, name), message)
    assert len(thumb.posts) == 7


@pytest.fixture
def old_page(open_page, server, live):
    """A colleague's page, which hears of no change, as when a phone has slept."""
    page = sign_in(open_page(), server, live.member("person", "colleague"))
    page.add_init_script("EventSource = class { close() {} }")
    page.on("dialog", lambda dialog: dialog.accept())
    page.clock.install()
    return page


def is_refused(page, *names):
    for name in names:
        page.clock.run_for(1000)
        if name == "Send back":
            page.get_by_role("textbox").fill("No")
        if name != names[-1]:
            click(page, name)
    with page.expect_response(lambda response: response.request.method == "POST") as answer:
        click(page, names[-1])
    done(page, "already answered" if names == ("This",) else "T-")
    page.keyboard.press("Escape")
    return answer.value.status == 409


LATER, DROP, REWORK = ("Later", "In a week"), ("Drop", "Drop the task"), ("Rework", "Send back")


def test_two_people_decide_on_one_task_at_once(desktop, old_page, server, live):
    key = live.person.add(needsReview=True)
    lease = live.agent.claim(key)
    live.agent.request_input(**lease, question="Which one?", options=["This", "That"])

    def get_stuck_again():
        for _ in range(5):
            live.agent.release_task(**live.agent.claim(key))

    def hand_in():
        live.agent.complete_task(**live.agent.claim(key), outcome="Built again", nextStep="Pay 500")

    desktop.clock.install()
    for first, then, second in [
        (
            ["That"],
            lambda: live.agent.complete_task(**lease, outcome="Built", nextStep="Pay 5"),
            [("This",), LATER, DROP],
        ),
        (REWORK, get_stuck_again, [("Accept and allow",), ("Accept only",), REWORK, LATER, DROP]),
        (REWORK, get_stuck_again, [("Mark done",), REWORK, LATER, DROP]),
        (REWORK, hand_in, [("Mark done",), DROP]),
    ]:
        for page in (desktop, old_page):
            page.goto(f"{server.url}/inbox")
        for name in first:
            desktop.clock.run_for(1000)
            if name == "Send back":
                desktop.get_by_role("textbox").fill("Again")
            click(desktop, name)
        expect(desktop.get_by_text("Nothing waits for you")).to_be_visible()
        then()
        unseen = live.person.get_inbox()["items"]
        assert all(is_refused(old_page, *names) for names in second)
        assert live.person.get_inbox()["items"] == unseen


def test_an_old_page_ends_no_newer_run(old_page, server, live):
    key = live.person.add()
    first = live.agent.claim(key)
    old_page.goto(f"{server.url}/tasks/{key}")
    live.agent.release_task(**first)
    second = live.rival.claim(key)
    assert all(is_refused(old_page, name) for name in ("Take it back", "Mark done", "Drop"))
    old_page.goto(f"{server.url}/board")
    live.rival.release_task(**second)
    third = live.agent.claim(key)
    old_page.locator(f"#card-{key}").drag_to(old_page.get_by_role("region", name="Done"))
    done(old_page, "has changed since you saw it")
    assert live.agent.report_progress(**third, note="Still mine")["leaseExpiresAt"]


def test_a_task_that_is_taken_from_a_live_runner_stays_with_the_person(desktop, server, live, tmp_path):
    key = live.person.add()
    with Shell(tmp_path, server.url) as shell:
        shell.runner(live.agent, f"echo $CLAIMBOARD_TASK $$ >> turns; {gate()}; echo Done", "--tasks")
        pid = shell.lines("turns")[0].split()[1]
        desktop.goto(f"{server.url}/tasks/{key}")
        desktop.once("dialog", lambda dialog: dialog.accept())
        click(desktop, "Take it back")
        done(desktop, f"{key} is yours")
        following = live.person.add()
        eventually(lambda: has_ended(pid))
        assert [line.split()[0] for line in shell.lines("turns", 2)] == [key, following]
    click(desktop, "Finish")
    done(desktop, f"{key} is done")
    assert live.person.get_task(id=key)["task"]["assignee"] == live.person.id


def test_a_review_shows_its_open_question_and_comes_back_after_a_drop(desktop, server, live, check_page):
    key = ask_and_finish(live)
    desktop.goto(f"{server.url}/inbox")
    expect(button(desktop, "Later")).to_be_visible()
    expect(button(desktop, "Drop")).to_have_count(0)
    desktop.get_by_role("link", name="Open the review").click()
    expect(desktop.get_by_text("Accepting closes it unanswered")).to_be_in_viewport()
    expect(desktop.get_by_role("article").get_by_text("Which one?")).to_be_in_viewport()
    check_page(desktop)
    press(desktop, "d", "Enter")
    done(desktop, f"{key} dropped")
    desktop.goto(f"{server.url}/tasks/{key}")
    click(desktop, "Restore")
    done(desktop, f"{key} waits for review again")
    assert waiting(live) == [("question", key), ("review", key)]


def test_a_review_shows_what_led_up_to_it(http, live):
    relayed = live.person.add()
    lease = live.agent.claim(relayed)
    live.agent.request_input(**lease, question="Wipe the disk?")
    live.agent.report_progress(**lease, relayedAnswer="They said go")
    live.agent.complete_task(**lease, outcome="Wiped")
    page = http.get(f"/inbox?task={relayed}").text
    assert all(text in page for text in ("Wipe the disk?", "They said go", "nobody has confirmed"))

    stepped = finish(live, nextStep="Pay invoice 42")
    live.person.review_task(
        id=stepped, itemId=live.person.get_inbox()["items"][1]["itemId"], decision="accept"
    )
    live.agent.release_task(**live.agent.claim(stepped), reason="The bank timed out")
    live.agent.complete_task(**live.agent.claim(stepped), outcome="Paid")
    page = http.get(f"/inbox?task={stepped}").text
    assert all(
        text in page for text in ("approved this step earlier", "Pay invoice 42", "The bank timed out")
    )


def test_a_small_phone_shows_no_accept_before_what_was_not_done(phone, server, live, check_page):
    phone.set_viewport_size(SMALL_PHONE)
    for receipt in [
        {
            "outcome": "Tables are ready. " * 20,
            "notDone": ["No backup was taken"],
            "nextStep": "Migrate. " * 28,
        },
        {"outcome": "Tables are ready. " * 27, "notDone": ["No backup was taken"]},
        {"outcome": "Tables are ready. " * 40 + "No backup was taken", "nextStep": "Migrate. " * 28},
    ]:
        key = finish(live, "Move the orders to the new schema before the sale", **receipt)
        phone.goto(f"{server.url}/inbox?task={key}")
        accept, warning = button(phone, "Accept"), phone.get_by_role("article").get_by_text("No backup")
        expect(accept).not_to_be_in_viewport()
        warned = warning.bounding_box()
        assert warned["y"] + warned["height"] <= phone.locator(".decide").bounding_box()["y"]
    check_page(phone)
    press(phone, "a")
    done(phone, "Read to the end first")
    accept.click()
    done(phone, f"{key} accepted")
