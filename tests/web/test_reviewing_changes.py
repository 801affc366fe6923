"""A review that has a change, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.changes import TAX, TAXED, part, to_review
from tests.support.landing import PretendRunner, new_hash
from tests.support.pages import click, done, press
from tests.support.sessions import sign_in

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def runner(live):
    return PretendRunner(live)


def test_comments_on_lines_become_the_note_of_a_rework(open_page, server, live, runner, check_page):
    page = sign_in(open_page("phone"), server, live.person)
    long = "".join(f"row {number}\n" for number in range(1, 1601))
    files = {
        "shop/tax.py": (TAX, TAXED),
        "tests/test_tax.py": ("", f"role = 'user\u202e' # {HOSTILE}\n"),
        f"z`{HOSTILE}.txt": ("", long),
    }
    key = to_review(runner, files, result="flaky", log=f"\x1b[31m1 failed\x1b[0m {HOSTILE}")
    page.goto(f"{server.url}/inbox?task={key}")
    expect(page.get_by_text("It changes a test file.")).to_be_visible()
    expect(page.locator(".checks")).to_contain_text(re.compile(f"Flaky.*1 failed {re.escape(HOSTILE)}", re.S))
    expect(page.locator(".line mark")).to_have_text("⟨U+202E⟩")
    expect(page.locator(".line.removed .k").first).to_have_text("def")
    expect(page.locator(".change .copyable")).to_have_text(f"git fetch --all; git switch claimboard/{key}-1")

    press(page)
    page.locator(".line", has_text="RATES[country]").locator("code").tap()
    page.keyboard.type("An unknown country")
    other = to_review(runner, {"a.py": ("", "a\n")})
    expect(page.locator("#inbox-count")).to_have_text("2")
    page.keyboard.type(" raises.")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Comment on added line 9")).to_be_focused()
    check_page(page)

    page.reload()
    expect(page.get_by_label("Your comment on shop/tax.py, line 9")).to_have_value(
        "An unknown country raises."
    )
    press(page)
    page.get_by_role("button", name="Comment on line 1", exact=True).focus()
    press(page, *["ArrowDown"] * 4, "Enter")
    page.keyboard.type("Keep this signature.")
    page.locator(".line.same").first.click()
    page.keyboard.type("Never mind")
    page.get_by_role("button", name="Remove the comment").first.click()
    page.get_by_text("Over 400 lines").click()
    page.get_by_text("Show more of the 101 lines that are left").click()
    page.locator(".line").filter(has_text="row 1600").click()
    page.keyboard.type("Why?")
    expect(page.locator("main img")).to_have_count(0)

    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.locator("#accept button").click()
    assert questions == ["Your comments on lines are sent only with Rework. Go on without them?"]
    page.locator("[data-opens=rework]").click()
    expect(page.locator(".line-comments li")).to_have_count(3)
    press(page)
    page.locator("#rework .primary").click()
    done(page, f"{key} sent back")
    assert live.person.get_task(id=key)["reworkNote"] == (
        "At `shop/tax.py:4`, a line removed by the change:\n\n    def total(lines):\n\nKeep this signature.\n\n"
        "At `shop/tax.py:9`:\n\n    return round(net * (1 + RATES[country]), 2)  # Whole cents\n\n"
        "An unknown country raises.\n\n"
        f"At `` z`{HOSTILE}.txt:1600 ``:\n\n    row 1600\n\nWhy?"
    )

    mended = TAXED.replace("RATES[country]", "RATES.get(country, 0)")
    to_review(runner, {"shop/tax.py": (TAX, mended)}, key, sincePatch=part("shop/tax.py", TAXED, mended))
    page.goto(f"{server.url}/inbox?task={key}")
    expect(page.locator(".line.added")).to_have_text([re.compile(r"RATES.get\(country, 0\)")])
    expect(page.locator(".line-comment")).to_have_count(0)
    page.get_by_text("The whole change").click()
    expect(page.locator(".line.added")).to_have_count(7)
    click(page, "Accept and land")
    done(page, f"{key} accepted, and in the queue to land")
    assert [live.person.status(each) for each in (key, other)] == ["landing", "review"]


def test_nothing_is_closed_without_landing_unasked(desktop, server, live, runner, check_page):
    page, questions = desktop, []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    key = runner.add()
    for attempt in range(5):
        runner.work(key)
        runner.verify(key, "failed", log="assert 1 == 2")
        if attempt == 0:
            page.goto(f"{server.url}/tasks/{key}")
            expect(page.locator(".feedback")).to_contain_text("assert 1 == 2")
            click(page, "Close without landing")
            page.goto(f"{server.url}/board")
            page.locator(f"#card-{key}").drag_to(page.locator("#column-done"))
            assert ["without landing" in question for question in questions] == [True, True]

    page.goto(f"{server.url}/inbox")
    expect(page.get_by_role("button", name=re.compile("Accept|Mark done"))).to_have_count(0)
    click(page, "Close without landing")
    check_page(page)
    assert live.person.status(key) == "review"
    click(page, "Close the task")
    done(page, f"{key} closed without landing")
    assert live.person.status(key) == "done"


def test_the_board_follows_a_landing(desktop, server, live, runner, check_page):
    page = desktop
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{server.url}/board")
    key = runner.queue()
    expect(page.locator(f"#card-{key} .badge")).to_have_text("Landing")
    turn = runner.take_batch()
    expect(page.locator("#landings")).to_contain_text(f"Landing now: {key}")
    runner.report(turn, "rewritten", log=f"main no longer holds {new_hash()}")
    expect(page.locator("#landings")).to_contain_text("history was rewritten")
    check_page(page)
    click(page, "Accept the new history")
    done(page, "Changes land in shop again")
    runner.land()
    expect(page.locator("#landings")).to_be_hidden()
