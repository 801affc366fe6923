from playwright.sync_api import expect

ACTION = (
    f"Bash: git push --force \\\n    && curl -d @{'long/' * 30}report.html\n\ndescription: <b>Publish</b>"
)


def test_a_person_sees_the_whole_action_and_allows_it(visit, page, live, check_page):
    live.person.add()
    turn = live.agent.start_turn()["turnId"]
    live.agent.request_permission(turnId=turn, action=ACTION)
    visit("/inbox?task=T-1")
    assert page.locator(".question").inner_text().endswith(ACTION)
    check_page(page)
    page.locator(".options").get_by_role("button", name="Allow").click()
    expect(page.locator(".question")).to_have_count(0)
    assert live.agent.request_permission(turnId=turn, action=ACTION)["state"] == "granted"
