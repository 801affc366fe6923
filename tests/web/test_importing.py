from playwright.sync_api import expect

from tests.support.pages import click
from tests.support.sessions import sign_in

SOURCE = "https://tracker.example.org/projects/the-house-and-the-garden/issues/1234567890"


def test_the_form_takes_a_file_its_columns_and_a_folder(open_page, server, live, check_page, tmp_path):
    page = sign_in(open_page("phone"), server, live.person)
    (table := tmp_path / "tasks.csv").write_text(f"Cím;Szakasz;Due;URL\nFal;Done;01/02/2040;{SOURCE}")
    page.goto(f"{server.url}/tasks/paste")
    (large := tmp_path / "large.txt").write_text("x" * 500_001)
    page.get_by_label("Or choose a file").set_input_files(large)
    expect(page.locator("#toast")).to_contain_text("Use claimboard import")
    page.get_by_label("Or choose a file").set_input_files(table)
    expect(page.get_by_label("Tasks, one a line")).to_have_value(table.read_text())
    page.get_by_text("How to read it").click()
    page.get_by_label("Columns").fill("title=Cím\nstatus=Szakasz\n")
    page.locator("[name=date_order]").select_option("day-first")
    click(page, "Preview")
    expect(page.get_by_role("heading", name="1 task would be created")).to_be_visible()
    page.get_by_text("How to read it").evaluate("summary => summary.scrollIntoView({block: 'center'})")
    check_page(page)
    click(page, "Create tasks")
    expect(page.get_by_text("1 task created")).to_be_visible()
    task = live.person.get_task(id="T-1")["task"]
    assert (task["title"], task["status"], task["dueAt"][:10]) == ("Fal", "done", "2040-02-01")
    page.goto(f"{server.url}/tasks/T-1")
    expect(page.get_by_role("link", name=SOURCE)).to_have_attribute("href", SOURCE)
    check_page(page)

    for number, folder in enumerate(["tasks", "archive/tasks"]):
        (file := tmp_path / "backlog" / folder / "task.md").parent.mkdir(parents=True)
        file.write_text(f"---\nid: task-{number}\ntitle: Café\nstatus: To Do\n---\n- [ ] #1 Open")
    page.goto(f"{server.url}/tasks/paste")
    page.get_by_label("Or a Backlog.md folder").set_input_files(tmp_path / "backlog")
    expect(page.get_by_label("Tasks, one a line")).not_to_be_empty()
    click(page, "Create tasks")
    expect(page.get_by_text("2 tasks created")).to_be_visible()
    assert [live.person.status(key) for key in ("T-2", "T-3")] == ["todo", "dropped"]
