"""Other tools' files: Spec Kit, Kiro, Jira in other languages, Backlog.md, GitHub's projects and Trello."""

import json

import pytest

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import BadFile
from claimboard.board.transfer.importing.readers.formats import read
from claimboard.board.transfer.importing.readers.headers import chosen_in
from tests.support.importing import account, tasks
from tests.support.workspace import Workspace, refused


def statuses(text, *columns):
    return [draft.status for draft in read(text, columns=chosen_in(columns)).drafts]


def test_where_a_list_has_checkboxes_only_they_are_tasks():
    text = "## Conventions\n- Code lives in src/\n## Phase 1\n- [x] T001 Add the schema\n- [ ]* T002 Add the form"
    assert tasks(text) == {
        "T001 Add the schema": {"status": "done", "labels": ["Phase 1"]},
        "T002 Add the form": {"labels": ["Phase 1", "optional"]},
    }
    assert account(text)["In a list with checkboxes, a plain bullet is not a task"] == 1
    assert tasks("Goal\nScope\nLegend\n  - [ ] *One* more\n\n- ✅ It works\n1. Begin") == {"*One* more": {}}


def test_a_tick_alone_makes_no_list_of_checkboxes():
    assert (
        tasks("- ✅ One\n- Two")
        == tasks("⬜ Two\n✅ One\n\n- Note")
        == {"One": {"status": "done"}, "Two": {}}
    )


@pytest.mark.parametrize("indent", ["", "  "])
def test_kiro_keeps_details_under_each_task(indent):
    text = f"""\
- [-] 1. Store
{indent}- [x] 1.1 Model
{indent}  - Add the table
{indent}    - With an index
{indent}  - _Requirements: 1.1_

{indent}- [ ]\\* 1.2 Test
- [ ] 2. Ship
- Tag it

## Notes
- Tasks marked with * are optional
"""
    assert tasks(text) == {
        "1. Store": {},
        "1.1 Model": {
            "status": "done",
            "parent": "1. Store",
            "description": "- Add the table\n  - With an index\n- _Requirements: 1.1_",
        },
        "1.2 Test": {"parent": "1. Store", "labels": ["optional"]},
        "2. Ship": {"description": "- Tag it"},
    }


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Résumé,Clé de ticket,État,Priorité,Création", "Terminé,High,19/févr./26 9:30 PM"),
        ("RESUME,CLE DE TICKET,ETAT,PRIORITE,CREATION", "Terminé(e),Haute,19 février 2026 à 21:30"),
        ("Zusammenfassung,Vorgangsschlüssel,Status,Priorität,Erstellt", "Fertig,Hoch,19. Februar 2026 21:30"),
        ("Resumen,Clave de incidencia,Estado,Prioridad,Creada", "Finalizada,Alta,19/feb/26 9:30 p. m."),
        ("Resumo,Chave da item,Status,Prioridade,Criado", "Concluído,Alta,19 de fevereiro de 2026 21:30"),
        ("Riepilogo,Chiave ticket,Stato,Priorità,Creato", "Completato,Alta,19/febbraio/26 9:30 PM"),
        ("Samenvatting,Issuecode,Status,Prioriteit,Aangemaakt", "Gereed,Hoog,19 februari 2026 21:30"),
        ("Podsumowanie,Klucz zgłoszenia,Status,Priorytet,Utworzono", "Gotowe,Wysoki,19/lut/26 9:30 PM"),
        ("Тема,Ключ задачи,Статус,Приоритет,Создано", "Готово,Высокий,19/февр./26 9:30 PM"),
        ("要約,課題キー,ステータス,優先度,作成日", "完了,高,19/2月/26 9:30 午後"),
        ("概要,问题关键字,状态,优先级,创建日期", "已完成,高,19/二月/26 9:30 下午"),
        ("요약,이슈 키,상태,우선순위,만듦", "완료,높음,2026년 2월 19일 오후 9:30"),
    ],
)
def test_jira_is_read_in_its_user_s_language(header, row):
    reading = read(f"{header}\nPeindre le mur,MAI-1,{row}")
    [task] = reading.drafts
    assert (task.title, task.global_id, task.status, task.priority) == (
        "Peindre le mur",
        "jira:MAI-1",
        "done",
        "high",
    )
    assert (f"{task.created_at:%F %R}", reading.changed) == ("2026-02-19 21:30", {})


def test_jira_s_links_are_read_in_other_languages():
    text = "Résumé,Clé de ticket,Lien du ticket entrant (Blocks),Lien de ticket sortant (Blocks),Lien entrant (Cloners)"
    assert tasks(f"{text}\nA,OP-1,,,OP-2\nB,OP-2,OP-1,OP-3,\nC,OP-3,,,") == {
        "A": {},
        "B": {"after": ["A"]},
        "C": {"after": ["B"]},
    }


@pytest.mark.parametrize("kind", ["columns", "statuses", "priorities", "links"])
def test_no_word_has_two_meanings(kind):
    meant = {
        (vocabulary.fold(word), meaning)
        for language in vocabulary.LANGUAGES.values()
        for meaning, words in language.get(kind, {}).items()
        for word in words.split(",")
    }
    assert sorted(word for word, _ in meant) == sorted({word for word, _ in meant} - {""})


def test_any_other_column_can_be_named(person):
    text = "Összegzés;Kulcs;Szakasz;Súly;Name\nFal;OP-1;Done;High;Kim"
    with refused("invalid_argument") as body:
        person.import_tasks(text=text.replace("Name", "Ki"))
    assert "--column title=NAME" in body["hint"]
    for wrong, cause in (("title=Cím", "no column called “Cím”"), ("colour=Súly", "FIELD=NAME")):
        with refused("invalid_argument") as body:
            person.import_tasks(text=text, columns=[wrong])
        assert cause in body["message"]
    person.import_tasks(text=text, columns=["Title=összegzés", "status = Szakasz", "priority=Súly"])
    task = person.get_task(id="T-1")["task"]
    assert (task["title"], task["status"], task["priority"]) == ("Fal", "done", "high")


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("Title,Állapot\nA,Kész", [], ["backlog"]),
        ("Title,Kulcs,Szakasz\nA,OP-1,Kesz", [], ["backlog"]),
        ("Cim,Szakasz\nA,Kesz", ["title=Cim"], ["backlog"]),
        ("Cim,Szoba\nA,Konyha", ["title=Cim", "status="], ["todo"]),
        ("Title,Where it is\nA,Done\nB,Mulling\nC,To do", [], ["done", "backlog", "todo"]),
        ("Title,Dev status,QA status\nA,Done,Open", [], ["backlog"]),
        ("Title,Status,Done?\nA,Mulling,no\nB,3. Done (March),", [], ["backlog", "done"]),
        ("Title,Owner\nA,Kim", [], ["todo"]),
        ("Title,Fase\nA,Afgerond\nB,Wacht", [], ["backlog", "backlog"]),
        ("Title,Keadaan,Owner\nA,Selesai,Kim", [], ["backlog"]),
        ("Title,Durumu\nA,Bitti", [], ["backlog"]),
        ("Title,Selesai\nA,1\nB,0", [], ["backlog", "backlog"]),
        ("Title,Progress\nA,100%", [], ["backlog"]),
        ("Title,Closed by\nA,Kim", [], ["backlog"]),
        pytest.param("Title,Fase\n" + "A,\n" * 250 + "B,Afgerond", [], ["backlog"] * 251, id="far down"),
        ("Title,Story points,Start date,Jam,Surel\nA,1,2027-03-25,2.5,kim@example.com", [], ["todo"]),
        ('[{"title": "A", "fase": "Afgerond"}, {"title": "B", "isPinned": true}]', [], ["backlog", "todo"]),
        (
            '[{"title": "A", "closed": false, "fase": "Twee"}, {"title": "B", "done": "half"}]',
            [],
            ["todo", "backlog"],
        ),
        ('[{"id": 1, "title": "A", "state": "closed", "dependencies": []}]', [], ["done"]),
        (
            '{"tasks": [{"title": "A", "completed": true}, {"title": "B", "durumu": "Bitti"}]}',
            [],
            ["done", "backlog"],
        ),
        ('{"tasks": [{"title": "A", "status": "pending", "archived": true}]}', [], ["dropped"]),
        ("---\ntitle: A\npriority: high\nstate: Done\n---\n", [], ["done"]),
        ('[{"Title": "A", "Status": "Mulling"}, {"Title": "B", "done": true}]', [], ["backlog", "done"]),
    ],
)
def test_a_status_that_is_not_understood_is_never_todo(text, columns, expected):
    assert statuses(text, *columns) == expected


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ("P1-Immediate, P2-High, P3-Medium, P4-Low", "urgent high normal low"),
        ("P1 - Hot, P2 - High, P3 - Soon, P4 - Whenever", "urgent high normal low"),
        ("P0, P1, P2, P3", "urgent high normal low"),
        ("Blocker - P1, High (P2), 3 - Medium, Nice to have", "urgent high normal low"),
    ],
)
def test_a_scale_of_priorities_keeps_its_order(scale, expected):
    text = "Title,Priority\n" + "\n".join(f"{word},{word}" for word in scale.split(", "))
    assert [draft.priority for draft in read(text).drafts] == expected.split()


def test_a_resolution_says_how_an_issue_ended():
    rows = ["Closed,Withdrawn", "Closed,Incomplete", "Closed,Fixed", "Signed off,Done", "Open,Unresolved"]
    text = "Summary,Status,Resolution\n" + "\n".join(f"A,{row}" for row in rows)
    assert statuses(text) == ["dropped", "dropped", "done", "done", "todo"]


def test_what_was_archived_is_not_offered():
    text = (
        "Title,Status,Archived\nA,Todo,2026-03-01T10:00:00Z\nB,Done,TRUE\nC,Todo,false\nD,Archived,\nE,Todo,-"
    )
    assert statuses(text) == ["dropped", "done", "todo", "dropped", "todo"]
    assert statuses("- [ ] A\n# Archive\n- [ ] B\n- [x] C") == ["todo", "dropped", "done"]


def task_file(id, title, status="To Do", more=""):
    return f"---\nid: {id}\ntitle: {title}\nstatus: {status}\nassignee: [@kim]\n{more}---\n"


def test_a_backlog_md_file_is_one_task():
    text = task_file("task-1", ">-\n  Paint: the\n  wall", "Done", "priority: high\nlabels:\n  - home\n") + (
        "\n## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\nTwice.\n<!-- SECTION:DESCRIPTION:END -->\n\n"
        "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 It is white\n<!-- AC:END -->"
    )
    description = "Twice.\n\n## Acceptance Criteria\n- [x] #1 It is white"
    paint = {
        "Paint: the wall": {
            "status": "done",
            "priority": "high",
            "labels": ["home"],
            "description": description,
        }
    }
    assert tasks(text, filename="task-1.md") == tasks("\ufeff" + text.replace("\n", "\r\n")) == paint
    pasted = text.replace("status: Done", "\x1b[1mstatus:\u00a0Done\x1b[0m").replace("\n", " \n")
    assert tasks(pasted) == paint
    example = f"```\n{task_file('task-3', 'Example')}```"
    assert tasks(f"{text}\n{task_file('task-2', 'Dry')}{example}") == paint | {
        "Dry": {"description": example}
    }
    with pytest.raises(BadFile, match="not valid YAML, near “title: Paint: twice”"):
        read(task_file("task-1", "Paint: twice"))


@pytest.mark.parametrize("end", ["", "---\n"])
def test_text_that_only_looks_like_more_front_matter_is_read_in_one_pass(end):
    with pytest.raises(BadFile, match="The description at line 1"):
        read(task_file("task-1", "Paint") + "a---\nid: 1\n" * 50_000 + end)


def test_a_backlog_md_folder_keeps_its_links_and_its_archive():
    files = {
        "archive/tasks/old.md": task_file("task-2", "Old"),
        "tasks/part.md": task_file(
            "WEB-1.10", "Part", more="parent_task_id: task-01\ndependencies: [task-2]\n"
        ),
        "tasks/whole.md": task_file("WEB-1", "Whole", more="milestone: m-1\ndue_date: 2027-03-25\n"),
        "completed/first.md": task_file("WEB-2", "First", "Done"),
        "drafts/idea.md": task_file("draft-3", "Idea"),
        "milestones/m-1.md": "---\nid: m-1\ntitle: Spring\n---\n",
        "decisions/tabs.md": task_file("decision-1", "Use tabs", "proposed"),
        "readme.md": "- [ ] Not this",
    }
    assert tasks(json.dumps({"files": files})) == {
        "Whole": {"project": "Spring", "due": "2027-03-25 23:59"},
        "Part": {"parent": "Whole", "after": ["First"]},
        "First": {"status": "done"},
        "Idea": {"status": "backlog"},
        "Old": {"status": "dropped"},
    }
    with pytest.raises(BadFile, match=r"no Backlog\.md task"):
        read(json.dumps({"files": {"readme.md": "- One"}}))


ISSUE = "https://github.com/acme/site/issues/7"
PROJECT = {
    "items": [
        {
            "title": "A",
            "status": "Done",
            "priority": "P1",
            "content": {"type": "Issue", "body": "b", "url": ISSUE},
        },
        {"title": "B", "status": "In Progress", "due Date": "2027-03-25", "content": {"type": "DraftIssue"}},
        {"title": "C", "labels": ["bug"], "milestone": {"title": "v1"}},
        {"title": "D", "status": "Todo", "content": {"type": "PullRequest"}},
    ],
    "totalCount": 31,
}


def test_a_github_project_s_items():
    assert tasks(json.dumps(PROJECT)) == {
        "A": {"status": "done", "priority": "high", "description": "b", "url": ISSUE},
        "B": {"due": "2027-03-25 23:59"},
        "C": {"status": "backlog", "labels": ["bug"], "project": "v1"},
    }
    assert ["it has 4 of 31"] in read(json.dumps(PROJECT)).skipped.values()


def test_a_trello_board():
    names = ["To Do", "Done 🎉", "Garden", "Doing"]
    ticks = [{"name": "Roller", "pos": 2}, {"name": "Paint", "pos": 1, "state": "complete"}]
    board = {
        "lists": [{"id": name, "name": name, "closed": name == "Doing"} for name in names],
        "cards": [
            {"name": "Archived", "idList": "To Do", "closed": True, "pos": 2},
            {
                "id": "a",
                "name": "Paint",
                "idList": "To Do",
                "desc": "White",
                "shortUrl": "https://trello.com/c/a",
            },
            {"name": "Sand", "idList": "Done 🎉", "closed": True, "due": "2027-03-25T12:00:00.000Z"},
            {"name": "Mow", "idList": "Garden", "labels": [{"name": "", "color": "red"}, {"name": "urgent"}]},
            {"name": "Rake", "idList": "Garden", "dueComplete": True},
            {"name": "In an archived list", "idList": "Doing"},
            {"name": "Template", "idList": "To Do", "isTemplate": True},
        ],
        "checklists": [{"idCard": "a", "name": "Buy", "checkItems": ticks}],
    }
    assert list(tasks(json.dumps(board)).items()) == [
        (
            "Paint",
            {"description": "White\n\n## Buy\n\n- [x] Paint\n- [ ] Roller", "url": "https://trello.com/c/a"},
        ),
        ("Archived", {"status": "dropped"}),
        ("Sand", {"status": "done", "due": "2027-03-25 12:00"}),
        ("Mow", {"status": "backlog", "priority": "urgent", "labels": ["Garden", "red", "urgent"]}),
        ("Rake", {"status": "done", "labels": ["Garden"]}),
        ("In an archived list", {"status": "dropped"}),
    ]


def test_a_single_trello_card_does_not_say_its_list():
    assert tasks('{"name": "Paint", "idList": "1"}') == {"Paint": {"status": "backlog"}}


def test_a_jira_export_survives_a_spreadsheet():
    text = "Résumé;Clé de ticket;ID de ticket;Parent;Échéance\n"
    text += "A;OP-1;1.0001E+04;;25/fe\u0301vr./27\nB;OP-2;10002;10001;\nTotal;2"
    assert tasks(text) == {"A": {"due": "2027-02-25 23:59"}, "B": {"parent": "A"}}


def test_a_task_keeps_its_source_s_address(board, workspace, person, agent, files):
    person.import_tasks(text=json.dumps(PROJECT))
    issues = [{"title": "A", "url": ISSUE}, {"title": "E", "url": "javascript:alert(1)"}]
    assert person.import_tasks(text=json.dumps(issues))["created"] == 1
    assert [agent.get_task(id=key)["task"]["sourceUrl"] for key in ("T-1", "T-4")] == [ISSUE, None]
    for format in ("jsonl", "csv"):
        files.bring(copy := Workspace(board), files.export(workspace, format))
        assert copy.person.get_task(id="T-1")["task"]["sourceUrl"] == ISSUE
    with refused("invalid_argument"):
        forged = files.export(workspace).replace(b'"sourceUrl":"https:', b'"sourceUrl":"javascript:')
        files.bring(Workspace(board), forged)
