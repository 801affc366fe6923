from playwright.sync_api import expect

from tests.support.delegation import Runner
from tests.support.pages import done, open_first_item
from tests.support.scene import delegate
from tests.support.workspace import refused


def test_a_message_its_tree_and_its_reply(visit, live):
    page = visit("/agents")
    page.get_by_role("link", name="rival").click()
    page.get_by_label("Message").fill("Count the *sheep*")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("Waiting for rival to pick it up.")).to_be_visible()

    [request] = live.rival.agent_inbox()["messages"]
    assert request["text"] == "Count the *sheep*"
    live.rival.agent_trigger(recipient=live.agent.id, task="Count the lambs")
    expect(page.locator(".tree li li")).to_contain_text("Count the lambs")
    expect(page.locator(".tree .badge")).to_have_text(["Working", "Queued"])
    expect(page.locator(".tree")).to_contain_text("4 of 50 runs")

    live.rival.agent_reply(threadId=request["threadId"], result="Baa. " * 200 + "There are **12**.")
    expect(page.locator(".prose strong")).to_have_text("12")
    page.get_by_role("link", name="Inbox").click()
    open_first_item(page)
    expect(page.locator(".prose strong")).to_have_text("12")


def test_the_pages_say_why_a_runner_is_in_trouble(visit, live):
    live.person.add()
    Runner(live, live.agent).next(tasks=True).end(ending="crashed")
    page = visit("/agents")
    expect(page.locator(f"#{live.agent.id}")).to_contain_text("The command ended in error")
    page.get_by_role("link", name="agent", exact=True).click()
    expect(page.locator("header .notice")).to_contain_text("Its last turn did not finish")


def test_renaming_and_revoking(desktop, server, live):
    key = live.person.add("Paint the shed")
    live.agent.claim(key)
    desktop.goto(f"{server.url}/agents")
    expect(desktop.locator(f"#{live.agent.id}")).to_contain_text("Holds T-1 Paint the shed")
    expect(desktop.locator(f"#{live.agent.id}")).to_contain_text("Active")
    expect(desktop.locator(f"#{live.rival.id}")).to_contain_text("Never seen")

    desktop.get_by_role("link", name="agent", exact=True).click()
    desktop.get_by_role("button", name="Edit").click()
    for name, message in (("rival", "already called"), ("painter", "Saved")):
        desktop.get_by_label("Name").fill(name)
        desktop.get_by_role("button", name="Save").click()
        done(desktop, message)
    assert live.agent.whoami()["name"] == "painter"

    desktop.once("dialog", lambda dialog: dialog.accept())
    desktop.get_by_role("button", name="Revoke").click()
    done(desktop, "painter is revoked")
    assert live.person.status(key) == "todo"
    with refused("unauthorized"):
        live.agent.whoami()


def test_a_spent_budget_is_dealt_with_from_the_inbox(http, live):
    root = delegate(live, live.agent, live.rival)
    tree = live.person.get_thread(threadId=root)["treeId"]
    for _ in range(23):
        live.agent.agent_trigger(recipient=live.rival.id, task="More")
    with refused("budget_exhausted"):
        live.agent.agent_trigger(recipient=live.rival.id, task="More")

    inbox = http.get("/inbox").text
    for action in (f"/trees/{tree}/budget", f"/trees/{tree}/cancel", f"/agents/{live.agent.id}/attend"):
        assert f'action="{action}"' in inbox
    assert "Attended</span>" in http.post(f"/agents/{live.agent.id}/attend").text
    seen = {"runs": 2, "notice": live.person.get_inbox()["items"][0]["noticeId"]}
    assert inbox.count(f'name="notice" value="{seen["notice"]}"') == 3
    assert "Nothing waits for you" in http.post(f"/trees/{tree}/budget", data=seen).text
    assert {http.post(f"/trees/{tree}/{stale}", data=seen).status_code for stale in ("budget", "cancel")} == {
        409
    }
    last = live.agent.agent_trigger(recipient=live.rival.id, task="More")["threadId"]

    http.post(f"/threads/{last}/cancel")
    assert [live.person.get_thread(threadId=id)["state"] for id in (root, last)] == ["working", "cancelled"]
    http.post(f"/trees/{tree}/cancel")
    assert live.person.get_thread(threadId=root)["state"] == "cancelled"
