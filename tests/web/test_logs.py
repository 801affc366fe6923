from playwright.sync_api import expect

from tests.support.delegation import Runner
from tests.support.logs import append


def test_a_log_is_folded_follows_live_and_shows_on_its_card(visit, live, check_page):
    key = live.person.add("Mend the export")
    turn = live.agent.start_turn(id=key)
    append(live.agent, turn, 1, "I will run <b>the tests</b> **first**.", kind="message")
    append(live.agent, turn, 2, "Bash: pytest -q\nin tests/export", kind="tool")
    page = visit("/board")
    expect(page.locator(".doing")).to_have_text("Bash: pytest -q")
    append(live.agent, turn, 3, "collecting\n<i>12 passed</i>")
    expect(page.locator(".doing")).to_have_text("<i>12 passed</i>")
    check_page(page)

    log = visit(f"/tasks/{key}").get_by_role("list", name="Log of run 1")
    expect(log.get_by_text("I will run <b>the tests</b> **first**.")).to_be_visible()
    expect(log.get_by_text("in tests/export")).to_be_hidden()
    log.get_by_text("Bash: pytest -q").click()
    append(live.agent, turn, 4, "1 failed\nE assert 1 == 2", kind="result", leftOut=1234)
    append(live.agent, turn, 5, "<script>alert(1)</script>\u202e " + "wide" * 40, kind="errors")
    live.person.update_task(id=key, comment="Redraw the page")
    expect(page.locator(".timeline")).to_contain_text("Redraw the page")
    expect(log).to_contain_text("<script>alert(1)</script>⟨U+202E⟩")
    expect(log.locator(".log-gap")).to_have_text("About 1,234 characters were left out here.")
    expect(log.get_by_text("in tests/export")).to_be_visible()
    expect(log.get_by_role("listitem")).to_have_count(6)
    check_page(page)

    append(live.agent, turn, 6, *["filler " * 1000] * 20, "The end")
    live.agent.end_turn(turnId=turn["turnId"], ending="finished", output="Done")
    page.get_by_role("link", name="Open the whole log").click()
    expect(page.locator(".log-page .log > li")).to_have_count(27)
    check_page(page)


def test_a_threads_page_has_its_log(http, live):
    thread = live.person.send_message(recipient=live.rival.id, text="Hello")["threadId"]
    assert "Log of" not in http.get(f"/threads/{thread}").text
    append(live.rival, Runner(live, live.rival).next(), 1, "<hr>")
    for path in ("", "/log", "/log?cursor=0"):
        assert "&lt;hr&gt;" in http.get(f"/threads/{thread}{path}").text
    assert "&lt;hr&gt;" not in http.get(f"/threads/{thread}/sender-log").text
    assert http.get("/runs/run_none/log").status_code == 404
