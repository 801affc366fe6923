from playwright.sync_api import expect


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
