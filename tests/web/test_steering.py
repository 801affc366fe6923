from playwright.sync_api import expect

from tests.support.waiting import eventually


def test_a_person_pauses_resumes_and_limits_the_work(visit, live, check_page):
    key = live.person.add("Costly <b>work</b>", project="shop")
    turn = live.agent.next_turn(runnerId="laptop-1", tasks=True)["turn"]
    live.agent.report_usage(turnId=turn["turnId"], costUsd=1.5)
    live.rival.next_turn(runnerId="server-1", tasks=True)
    expect(visit(f"/tasks/{key}").locator(".facts")).to_contain_text("$1.50")

    page = visit("/agents")
    expect(page.locator("#runners")).to_contain_text(f"Works on {key} Costly <b>work</b>")
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("What to pause").select_option("project:shop")
    check_page(page)
    page.get_by_role("dialog").get_by_role("button", name="Pause").click()
    expect(page.locator(".stopped")).to_contain_text("The project shop was paused by owner")
    check_page(page)
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".stopped")).to_have_count(0)

    visit("/settings/limits").get_by_label("Dollars a day").fill("1.25")
    page.get_by_role("button", name="Add the limit").click()
    expect(page.locator(".stopped")).to_contain_text("has reached its limit of $1.25 a day")
    check_page(page)
    expect(visit(f"/agents/{live.rival.id}").locator("#runners")).to_contain_text("Over budget")


def test_the_activity_page_tells_the_night_and_notes_the_look(visit, live, check_page):
    person, agent = live.person, live.agent
    for title, fields in (("Add the <i>form</i>", {}), ("Migrate the orders", {"needsReview": True})):
        lease = agent.claim(person.add(title, project="shop", **fields))
        agent.report_usage(**lease, model="claude-sonnet-4-5", inputTokens=900_000, outputTokens=20_000)
        agent.complete_task(**lease, outcome="Done")
    agent.release_task(**agent.claim(person.add("Upgrade the driver")), reason="The tests hang")
    page = visit("/activity")
    expect(page.locator(".tallies")).to_contain_text("about $6.00")
    expect(page.locator("#done").get_by_role("link")).to_have_text("T-1 Add the <i>form</i>")
    expect(page.locator("#failed")).to_contain_text("The tests hang")
    check_page(page)
    page.get_by_role("button", name="Turn on").click()
    expect(page.get_by_role("button", name="Turn off")).to_be_visible()
    page.get_by_text("As a table").first.click()
    expect(page.locator(".chart table").first.get_by_role("row").nth(1)).to_contain_text("1")
    check_page(page)
    eventually(lambda: live.rows("SELECT 1 FROM readers WHERE workspace_id = :workspace AND looked_at > 0"))
