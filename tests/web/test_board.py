import html
import json
import re

from playwright.sync_api import expect

from tests.support.pages import click, done, press
from tests.support.workspace import refused


def ready(live):
    return [task["title"] for task in live.agent.get_my_work()["ready"]]


def test_a_claim_shows_at_once_and_a_person_takes_it_back(visit, live):
    key = live.person.add("Paint the shed")
    page = visit("/board")
    expect(page.get_by_role("region", name="To do")).to_contain_text("Paint the shed")

    lease = live.agent.claim(key)
    live.agent.report_progress(**lease, note="One wall is **done**")
    doing = page.get_by_role("region", name="Doing")
    expect(doing).to_contain_text(
        re.compile(r"Paint the shed.*One wall is done.*agent(19|20):\d\d left", re.S)
    )

    doing.get_by_role("link").click()
    temporal = page.get_by_role("link", name="Temporal").get_attribute("href")
    assert temporal.endswith(f"/namespaces/default/workflows/claim-{lease['runId']}")
    page.once("dialog", lambda dialog: dialog.accept())
    for button, message in (
        ("Take it back", "is yours"),
        ("Give it back", "up for taking"),
        ("Take it", "is yours"),
        ("Finish", "is done"),
    ):
        page.get_by_role("button", name=button, exact=True).click()
        done(page, message)
    assert live.person.status(key) == "done"
    with refused("lease_lost"):
        live.agent.report_progress(**lease, note="Two walls")


def test_creating_editing_and_commenting(desktop, server, live):
    page, blocker = desktop, live.person.add("Buy paint")
    page.goto(f"{server.url}/board")
    press(page, "c")
    page.get_by_label("Title").fill("Paint the shed")
    page.get_by_label("Description").fill("\nTwo\ncoats")
    page.get_by_label("Labels").fill("garden, , summer")
    page.get_by_label("Due").fill("2031-05-01T09:00")
    page.get_by_text("Dependencies", exact=True).click()
    page.get_by_label("Depends on").fill("t-99")
    page.get_by_text("Checks and review").click()
    page.get_by_label("For the reviewer to tick").fill("No drips\n\nRight colour")
    page.get_by_role("button", name="Create task").click()
    done(page, "There is no task 't-99'")
    page.get_by_label("Depends on").fill(blocker)
    page.get_by_role("button", name="Create task").click()
    done(page, "T-2 created")
    expect(page.get_by_role("link", name="Buy paint")).to_be_visible()

    page.get_by_role("textbox", name="Comment").fill("Mind the **roses**")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator(".timeline strong", has_text="roses")).to_be_visible()
    expect(page.get_by_role("textbox", name="Comment")).to_have_value("")
    live.agent.update_task(id="T-2", comment="I will")
    expect(page.locator(".timeline")).to_contain_text("I will")

    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("Due")).to_have_value("2031-05-01T09:00")
    live.agent.update_task(id="T-2", labels=["garden", "summer", "added meanwhile"])
    page.get_by_label("Labels").fill("garden, shed")
    page.get_by_label("Priority").select_option("urgent")
    page.get_by_label("No drips").uncheck()
    page.get_by_role("button", name="Save").click()
    done(page, "Saved")

    task = live.person.get_task(id="T-2")["task"]
    assert (task["priority"], task["labels"]) == ("urgent", ["garden", "shed", "added meanwhile"])
    assert (task["description"], task["dueAt"]) == ("\nTwo\ncoats", "2031-05-01T00:00:00Z")
    assert task["checks"] == [{"kind": "human", "label": "Right colour"}]


def test_cards_move_by_dragging_and_by_key(desktop, server, live):
    page, keys = desktop, [live.person.add(title) for title in "ABC"]
    page.goto(f"{server.url}/board")
    a, b, c = (page.locator(f"#card-{key}") for key in keys)

    c.drag_to(a, target_position={"x": 40, "y": 5})
    done(page, "T-3 is moved")
    assert ready(live) == ["C", "A", "B"]

    a.get_by_role("link").focus()
    press(page, "Shift+ArrowDown")
    done(page, "T-1 is moved")
    expect(a.get_by_role("link")).to_be_focused()
    live.person.add("D")
    assert ready(live) == ["C", "B", "A", "D"]

    b.drag_to(page.get_by_role("region", name="Backlog"))
    done(page, "T-2 is in the backlog")
    assert ready(live) == ["C", "A", "D"]


def test_searching_and_filtering(visit, live):
    live.person.add("Café menu", project="shop")
    live.person.add("Cafe sign", project="street")
    live.person.add("Other")
    page = visit("/board")
    page.get_by_role("searchbox").fill("CAFE")
    titles = page.locator("#results").get_by_role("link")
    expect(titles).to_have_text(["Cafe sign", "Café menu"])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_label("Project").select_option("shop")
    expect(titles).to_have_text(["Café menu"])


def test_moving_past_another_priority_takes_it_on(http, live):
    urgent, key = live.person.add("Urgent", priority="urgent"), live.person.add("Normal")
    page = http.post(f"/tasks/{key}/move", data={"seen": "todo", "side": "above", "neighbour": urgent})
    assert "with urgent priority" in page.text
    assert ready(live) == ["Normal", "Urgent"]
    http.post(f"/tasks/{urgent}/move", data={"seen": "todo", "side": "top"})
    assert ready(live) == ["Urgent", "Normal"]


def test_an_old_page_cannot_end_a_run_that_it_never_showed(http, live):
    key = live.person.add()
    lease = live.agent.claim(key)
    response = http.post(f"/tasks/{key}/move", data={"seen": "todo", "status": "done"})
    assert response.status_code == 409
    assert live.agent.report_progress(**lease, note="Still mine")["leaseExpiresAt"]


def test_an_edit_keeps_what_the_form_cannot_spell(http, live):
    key = live.person.add(labels=["a, b"], description="one\r\ntwo", dueAt="2031-01-31", reviewMinutes=1 / 3)
    form = http.get(f"/tasks/{key}/edit").text
    fields = {
        name: html.unescape(value) for name, value in re.findall(r'name="(\w+)"[^>]* value="([^"]*)"', form)
    }
    before = live.person.get_task(id=key)["task"]
    assert json.loads(fields["before"])["title"] == before["title"]
    http.post(f"/tasks/{key}/edit", data=fields | {"title": "Renamed", "description": "one\r\ntwo"})
    assert live.person.get_task(id=key)["task"] == before | {"title": "Renamed"}


def test_the_whole_timeline_can_be_read(http, live):
    key = live.person.add()
    lease = live.agent.claim(key)
    for step in range(70):
        live.agent.report_progress(**lease, note=f"Step {step}.")
    live.agent.complete_task(**lease, outcome="word " * 1000 + "The end.")

    def follow(page, text):
        query = re.search(rf'href="(\?[^"]+)" data-swap>{text}', page)[1]
        return http.get(f"/tasks/{key}{html.unescape(query)}").text

    latest = http.get(f"/tasks/{key.lower()}").text
    steps = re.findall(r"Step (\d+)\.", latest + follow(latest, "Show earlier"))
    assert sorted(map(int, steps)) == list(range(70))
    assert "The end." not in latest
    assert "The end." in follow(latest, "Show all")


def test_a_long_column_leads_to_all_its_tasks(http, live):
    live.person.create_tasks(tasks=[{"title": f"Job {number}."} for number in range(60)])
    assert "See all 60" in http.get("/board").text
    jobs = [f"Job {number}." for number in range(60)]
    for query, onward, order in ("status=todo", "Next", jobs), ("status=todo&query=job", "Older", jobs[::-1]):
        first = http.get(f"/board?{query}").text
        second = http.get(html.unescape(re.search(rf'href="([^"]+)">{onward}', first)[1])).text
        assert re.findall(r"Job \d+\.", first + second) == order


def test_pasting_a_list(desktop, server, live):
    desktop.goto(f"{server.url}/tasks/paste?project=garden")
    desktop.get_by_label("Tasks, one a line").fill(
        "# Spring\n- [ ] Mow\n- [ ] Paint\n  - [ ] Buy paint\n- [x] Rake"
    )
    desktop.get_by_role("button", name="Preview").click()
    expect(desktop.get_by_role("heading", name="4 tasks would be created")).to_be_visible()
    assert ready(live) == []
    desktop.get_by_role("button", name="Create tasks").click()
    expect(desktop.get_by_text("4 tasks created")).to_be_visible()
    assert ready(live) == ["Mow", "Buy paint"]


def test_adding_another_keeps_where_it_goes(desktop, server, live):
    desktop.goto(f"{server.url}/tasks/new")
    desktop.get_by_label("Column").select_option("backlog")
    desktop.get_by_label("Priority").select_option("low")
    for key in ("T-1", "T-2", "T-3"):
        expect(desktop.get_by_label("Title")).to_have_value("")
        desktop.get_by_label("Title").fill("An idea")
        click(desktop, "Create and add another")
        done(desktop, f"{key} created")
    assert [card["priority"] for card in live.person.get_board_state()["cards"]["backlog"]] == ["low"] * 3


def test_the_queue_is_reordered_past_the_columns_end(visit, live, check_page):
    live.person.create_tasks(tasks=[{"title": f"Job {number}", "project": "shop"} for number in range(1, 54)])
    live.person.update_task(id="T-53", parent="T-52")
    page = visit("/board?status=todo&skip=50")
    keys = page.locator("#results .key")
    for button, message, order in [
        ("Move T-53 up", "T-53 is moved", ["T-51", "T-53", "T-52"]),
        ("Move T-51 up", "T-51 is moved", ["T-50", "T-53", "T-52"]),
        ("Move T-53 to the top", "T-53 is moved", ["T-51", "T-50", "T-52"]),
    ]:
        click(page, button)
        done(page, message)
        expect(keys).to_have_text(order)
    assert ready(live)[:2] == ["Job 53", "Job 1"]
    page.get_by_role("listitem").filter(has_text="T-52").drag_to(
        page.locator("#card-T-51"), target_position={"x": 40, "y": 5}
    )
    expect(keys).to_have_text(["T-52", "T-51", "T-50"])
    check_page(page)


def test_a_phone_opens_at_the_first_column_however_slowly_the_page_arrives(open_page, http, server, live):
    live.person.add("Some day", status="backlog")
    live.person.add("Today")
    start, marker, rest = http.get("/board").text.partition('<section id="column-todo"')
    page = open_page("phone")
    page.goto(f"{server.url}/signin")
    drawn = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    page.evaluate("text => { document.open(); document.write(text) }", re.sub("<script.*", "", start))
    expect(page.locator("#columns")).to_have_css("display", "grid")
    page.evaluate(drawn)
    page.evaluate("text => { document.write(text); document.close() }", marker + rest)
    page.evaluate(drawn)
    columns = "(columns) => [columns.scrollLeft, getComputedStyle(columns).scrollSnapType]"
    assert page.locator("#columns").evaluate(columns) == [0, "x mandatory"]
