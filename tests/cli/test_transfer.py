import json

from claimboard.cli.commands import transfer
from tests.support.waiting import eventually


def post(server, member, content):
    return server.http.stream(
        "POST", "/api/v1/import", content=content, headers={"Authorization": f"Bearer {member.token}"}
    )


def test_import_shows_progress_and_a_report(shell, live):
    (file := shell.home / "plan.md").write_text("# Plan\n- [ ] One\n  - [x] Two\n")
    assert shell(live.person, "import", str(file), "--dry-run").stdout.startswith("Would import 2 tasks")
    assert shell(live.person, "import", str(file), "--project", "p").stdout.splitlines() == [
        "Imported 2 tasks (list): T-1 to T-2",
        "  todo 1, done 1",
        "  subtasks 1, dependencies 0",
        "",
        "Skipped 1: A heading is not a task",
        "  line 1: Plan",
    ]
    assert len(live.person.search(project="p")["tasks"]) == 2
    file.write_text("- Three")
    assert "Importing" in shell.on_terminal(live.person, "import", file)


def test_import_passes_its_options_on(shell, live):
    options = ["--format", "csv", "--date-order", "day-first", "--encoding", "cp1252"]
    shell(live.person, "import", "-", *options, input="title,due\nCafé,01/02/2040\n".encode("cp1252"))
    task = live.person.get_task(id="T-1")["task"]
    assert (task["title"], task["dueAt"][:10]) == ("Café", "2040-02-01")


def test_export_pipes_into_import(shell, server, live):
    live.agent.claim(live.person.add("Café"))
    copy = server.workspace()
    imported = shell.json(copy.person, "import", "-", input=shell(live.person, "export").stdout_bytes)
    assert imported["statuses"] == {"doing": 1}
    record = copy.person.get_task(id="T-1")
    assert record["task"]["title"] == "Café"
    server.caught_up()
    workflow = f"claim-{record['runs'][0]['runId']}"
    assert server.temporal(lambda client: client.get_workflow_handle(workflow).describe()).close_time is None


def test_a_large_bad_file_is_refused_with_its_line(shell, live):
    text = (json.dumps({"title": "A", "notes": "x" * 90_000}) + "\n") * 50 + "{broken"
    done = shell(live.person, "import", "-", input=text, code=2)
    assert (done.stdout, "line 51" in done.stderr) == ("", True)
    assert live.person.search()["tasks"] == []


def test_an_export_that_is_too_large_to_import_says_what_to_do(shell, live, monkeypatch):
    live.person.add()
    assert shell(live.person, "export").stderr == ""
    monkeypatch.setattr(transfer, "MAX_IMPORT_BYTES", 100)
    exported = shell(live.person, "export")
    assert "gzip" in exported.stderr
    assert "gzip" in shell(live.person, "import", "-", input=exported.stdout, code=2).stderr


def test_agents_neither_import_nor_export(shell, server, live):
    assert shell(live.agent, "export", code=4).stdout == ""
    with post(server, live.agent, "- A") as response:
        assert response.status_code == 403


def test_the_server_finishes_an_import_whose_client_has_gone(server, live):
    with post(server, live.person, "".join(f"- Task {n}\n" for n in range(2000))) as response:
        assert json.loads(next(response.iter_lines())) == {"done": 1, "total": 10}
    eventually(lambda: live.person.get_board_state()["counts"]["todo"] == 2000)


def test_import_takes_columns_and_a_folder(shell, live):
    columns = ["--column", "title=Cím", "--column", "status=Szakasz"]
    assert shell.json(live.person, "import", "-", *columns, input="Cím,Szakasz\nFal,Done")["statuses"] == {
        "done": 1
    }
    for number, folder in enumerate(["tasks", "archive/tasks"]):
        (file := shell.home / "backlog" / folder / "task.md").parent.mkdir(parents=True)
        file.write_text(f"---\nid: task-{number}\ntitle: Café\nstatus: To Do\n---\n- [ ] #1 Open")
    assert shell.json(live.person, "import", str(file))["statuses"] == {"dropped": 1}
    assert shell.json(live.person, "import", str(shell.home))["statuses"] == {"todo": 1}
