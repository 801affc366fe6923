import csv
import io
import json
from datetime import UTC, datetime
from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claimboard.board.transfer.importing.drafts import BadFile
from claimboard.board.transfer.importing.links import link
from claimboard.board.transfer.importing.readers.formats import read
from tests.support.importing import account, tasks


def jsonl(*records):
    return "\n".join(map(json.dumps, records))


def test_a_markdown_list_keeps_nesting_ticks_and_notes():
    text = """\
---
title: Plan
---
# Launch

What we have to do before Friday.

- [ ] Write the guide
  It needs examples:

  ```
  - not a task
  ```
  - [x] Outline
  - [ ] Draft
     1. [ ] Chapter one
- [X] Book the room
  * Pay
<!--
- not this either
-->
## Done
+ [x] Choose a name

Later:
1) [ ] ~~Print flyers~~
2) [ ] [Read](https://example.org) this, and
finish the sentence
"""
    launch = {"labels": ["Launch"]}
    assert tasks(text) == {
        "Write the guide": launch | {"description": "It needs examples:\n\n```\n- not a task\n```"},
        "Outline": launch | {"status": "done", "parent": "Write the guide"},
        "Draft": launch | {"parent": "Write the guide"},
        "Chapter one": launch | {"parent": "Draft"},
        "Book the room": launch | {"status": "done", "description": "* Pay"},
        "Choose a name": launch | {"status": "done"},
        "Print flyers": launch | {"status": "dropped"},
        "[Read](https://example.org) this, and": launch
        | {"status": "backlog", "description": "finish the sentence"},
    }
    assert account(text) == {"A heading is not a task": 3, "Text between the items is not a task": 7}


@pytest.mark.parametrize(
    "text",
    [
        "One\n  Two\nThree",
        "One\r\n\tTwo\r\n\r\nThree\r\n",
        "\ufeff• One\n    ◦ Two\n• Three",
        "    - One\n        - Two\n    - Three",
        "1. One\n   a) Two\n2. Three",
        "[ ] One\n  [] Two\n☐ Three",
        "- [\u00a0] One\n  - [  ] Two\n\x1b[32m- [ ] Three\x1b[0m",
        "-One\n\u00a0\u00a0-Two\n -Three",
        "One\n  - Two\nThree",
        "```markdown\n- One\n  - Two\n- Three\n```\n",
        "To do\n=====\n\n* One\n  * Two\n\n---\n* Three\n*",
    ],
)
def test_a_list_reads_the_same_however_it_was_typed(text):
    assert tasks(text) == {"One": {}, "Two": {"parent": "One"}, "Three": {}}


@pytest.mark.parametrize(
    "title",
    ["[bug] Crash", "2027 budget", "1.5 GB limit", "#42 is flaky", "Name, then ship", "--force fails"],
)
def test_a_plain_line_is_taken_whole(title):
    assert tasks(f"{title}\nOther") == {title: {}, "Other": {}}


ROWS = [
    ["ID", "Title", "Notes", "Status", "Priority", "Tags", "Due date", "Parent", "Depends on"],
    ["1", "Café", 'Two\n"lines", here', "In Progress", "High", "a, b", "2027-03-25", "", ""],
    ["2", "Paint", "", "Done", "Low", "", "2027-04-01", "1", ""],
    ["3", "Open", "", "To Do", "Medium", "", "", "", "1; 2"],
]


def saved(rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        saved(),
        saved(delimiter=";"),
        saved(delimiter="\t", lineterminator="\r"),
        saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
        "\ufeffsep=;\n" + saved(delimiter=";"),
        saved([["Tasks for March"], ["Name", "Kim"], [], *ROWS]),
        saved([*ROWS[:2], [], [""] * 9, ROWS[0], *ROWS[2:], ["", "Total", "3"]]),
        saved([[f"{name.upper()} " for name in ROWS[0]], *ROWS[1:]]),
        saved([[*reversed(row), ""] for row in ROWS]),
        saved().replace("2027-03-25", "25/03/2027").replace("2027-04-01", "01/04/2027"),
        saved().replace("2027-03-25", "3/25/27").replace("2027-04-01", "4/1/27"),
        saved().replace("2027-03-25", "46471").replace("2027-04-01", "01.04.2027"),
        saved().replace("é", "e\u0301").replace(",1,", ",1.0,").replace("1; 2", "café; #2"),
        f"```csv\n{saved()}```",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert tasks(text) == {
        "Café": {
            "description": 'Two\n"lines", here',
            "priority": "high",
            "labels": ["a", "b"],
            "due": "2027-03-25 23:59",
        },
        "Paint": {"status": "done", "priority": "low", "due": "2027-04-01 23:59", "parent": "Café"},
        "Open": {"after": ["Café", "Paint"]},
    }


def test_jira_repeats_columns_and_names_parents_by_number():
    text = """\
Summary,Issue key,Issue id,Status,Resolution,Priority,Due date,Labels,Labels,Parent,\
Inward issue link (Blocks),Outward issue link (Blocks),Status Category,Sprint,Sprint
Epic,OP-1,10001,Being looked at,,Highest,22/Sep/25 9:26 PM,a,b,,,,In Progress,S1,S2
Story,OP-2,10002,Closed,Won't Do,Minor,,,c,"10,001",,OP-3,Done,,
Bug,OP-3,10003,Blocked,,Major,,,,,OP-1,,To Do,,
"""
    assert tasks(text) == {
        "Epic": {"priority": "urgent", "due": "2025-09-22 21:26", "labels": ["a", "b"]},
        "Story": {"status": "dropped", "priority": "low", "labels": ["c"], "parent": "Epic"},
        "Bug": {"priority": "high", "after": ["Story", "Epic"]},
    }
    assert (read(text).format, read(text).unmapped_fields) == ("jira", {"Sprint": 1})


def test_linear_has_javascript_dates_short_rows_and_guarded_cells():
    text = """\
ID,Team,Title,Description,Status,Priority,Project,Labels,Cycle Number,Completed,Due Date,Parent issue
EN-1,Eng,Ship,'- first,Triage,No priority,Q3,"x, y",,,Mon Sep 22 2025 09:26:00 GMT+0200 (Central Europe)
EN-2,Eng,Test,,Live,Urgent,,,,2025-09-01T10:00:00.000Z,,EN-1
"""
    assert tasks(text) == {
        "Ship": {
            "description": "- first",
            "status": "backlog",
            "project": "Q3",
            "labels": ["x", "y"],
            "due": "2025-09-22 07:26",
        },
        "Test": {"status": "done", "priority": "urgent", "parent": "Ship"},
    }
    assert read(text).format == "linear"


def test_what_cannot_be_mapped_is_reported_and_starts_no_work():
    text = f"Title,Status,Priority,Due\nA,Mulling,7,March\nB,Blocked,,\n,Done,,\n{'x' * 501},,,\n"
    found = tasks(text)
    assert found["A"] == found["B"] == {"status": "backlog"}
    assert found["x" * 499 + "…"] == {"description": "x" * 501}
    assert list(account(text).values()) == [1] * 6


def test_an_ambiguous_date_needs_an_order():
    text = "Title,Due\nA,01/02/2027"
    with pytest.raises(BadFile, match="01/02/2027 at line 2"):
        read(text)
    assert read(text, date_order="day-first").drafts[0].due_at == datetime(2027, 2, 1, 23, 59, 59, tzinfo=UTC)
    assert read(text, date_order="month-first").drafts[0].due_at == datetime(
        2027, 1, 2, 23, 59, 59, tzinfo=UTC
    )


def test_github_issues_need_only_a_title():
    issues = [
        {"number": 1, "title": "A", "state": "OPEN", "labels": [{"name": "priority: high"}], "body": "b"},
        {"number": 2, "title": "B", "state": "CLOSED", "stateReason": "NOT_PLANNED", "parent": {"number": 1}},
        {"number": 3, "title": "C", "state": "CLOSED", "blockedBy": {"nodes": [{"number": 1}]}},
        {"title": "D", "milestone": {"title": "v1"}, "assignees": [{"login": "kim"}]},
    ]
    assert tasks(json.dumps(issues, indent=2)) == {
        "A": {"priority": "high", "labels": ["priority: high"], "description": "b"},
        "B": {"status": "dropped", "parent": "A"},
        "C": {"status": "done", "after": ["A"]},
        "D": {"project": "v1"},
    }
    assert read(json.dumps(issues)).unmapped_fields == {"assignees": 1}


def test_beads_keeps_work_and_blocking_links_only():
    def edges(**kinds):
        return [{"depends_on_id": target, "type": kind.replace("_", "-")} for kind, target in kinds.items()]

    text = jsonl(
        {"id": "a", "title": "A", "priority": 0, "status": "in_progress", "design": "d", "labels": ["l"]},
        {"id": "b", "title": "B", "priority": 4, "status": "closed", "dependencies": edges(parent_child="a")},
        {"id": "c", "title": "C", "dependencies": edges(blocks="a", related="b", waits_for="elsewhere")},
        {"id": "p", "title": "P", "status": "pinned"},
        {"id": "w", "title": "W", "ephemeral": True},
        {"id": "m", "title": "M", "issue_type": "message"},
        {"id": "g", "title": "G", "issue_type": "task", "labels": ["gt:agent"]},
        {"id": "t", "title": "T", "status": "tombstone"},
        {"_type": "memory", "key": "k", "value": "v"},
    )
    assert tasks(text) == {
        "A": {"priority": "urgent", "description": "## Design\n\nd", "labels": ["l"]},
        "B": {"priority": "low", "status": "done", "parent": "A"},
        "C": {"after": ["A"]},
        "P": {"status": "backlog"},
    }
    assert account(text) == {
        "An ephemeral record is not a task": 1,
        "Agents, messages and events are not tasks": 2,
        "It was deleted": 1,
        "A memory is not a task": 1,
        "Work in progress arrives as todo": 1,
        "A link that does not block is left out": 1,
        "A link to something that is not imported is left out": 1,
    }


def test_task_master_ids_are_scoped_to_their_tag_and_parent():
    subtasks = [
        {"id": 1, "title": "S1", "status": "done"},
        {"id": 2, "title": "S2", "dependencies": [1, "1.1", 7]},
        {"id": 2, "title": "S2 again", "status": "cancelled"},
    ]
    master = [
        {"id": 1, "title": "A", "details": "how", "subtasks": [{"id": 1, "title": "A1"}]},
        {"id": "2", "title": "B", "dependencies": [1], "subtasks": subtasks},
        {"id": 7, "title": "C", "status": "deferred", "priority": "high"},
    ]
    other = [{"id": 1, "title": "X"}, {"id": 2, "title": "Y", "dependencies": ["1"]}]
    untagged = {
        "A": {"description": "## Details\n\nhow"},
        "A1": {"parent": "A"},
        "B": {"after": ["A"]},
        "S1": {"parent": "B", "status": "done"},
        "S2": {"parent": "B", "after": ["S1", "A1", "C"]},
        "S2 again": {"parent": "B", "status": "dropped"},
        "C": {"status": "backlog", "priority": "high"},
    }
    assert tasks(json.dumps({"tasks": master, "metadata": {}})) == untagged
    assert tasks(json.dumps({"master": {"tasks": master}, "ui": {"tasks": other}})) == untagged | {
        "X": {"project": "ui"},
        "Y": {"project": "ui", "after": ["X"]},
    }


def test_task_master_offers_no_subtask_of_a_task_that_is_done():
    subtasks = [{"id": 1, "title": "Open"}, {"id": 2, "title": "Finished", "status": "done"}]
    text = json.dumps({"tasks": [{"id": 1, "title": "A", "status": "done", "subtasks": subtasks}]})
    assert [tasks(text)[title]["status"] for title in ("Open", "Finished")] == ["backlog", "done"]
    assert list(account(text).values()) == [1]


def bead(id, status="open", parent=None, after=()):
    return {"id": id, "title": id, "status": status, "parent": parent, "dependencies": list(after)}


def test_a_subtask_is_given_nothing_that_it_inherits():
    text = jsonl(bead("child", parent="epic"), bead("epic", "deferred", after=["first"]), bead("first"))
    assert (tasks(text)["child"], account(text)) == ({"parent": "epic"}, {})


PARTS = [f"p{number}" for number in range(101)]


def test_an_epic_may_depend_on_its_own_subtasks():
    text = jsonl(
        bead("epic", after=PARTS),
        bead("feature", parent="epic"),
        *(bead(id, parent="feature") for id in PARTS),
    )
    assert (tasks(text)["epic"], account(text)) == ({"after": PARTS}, {})


def test_the_inherited_dependency_of_a_circle_gives_way():
    text = jsonl(
        bead("epic", after=["qa"]), bead("qa", after=PARTS), *(bead(id, parent="epic") for id in PARTS)
    )
    assert (tasks(text)["epic"], tasks(text)["qa"]) == ({}, {"after": PARTS})
    assert account(text) == {"A dependency that closes a circle is left out": 1}


def test_what_is_nested_too_deep_stays_at_the_last_level():
    found = tasks(jsonl(*(bead(f"b{at}", parent=f"b{at - 1}" if at else None) for at in range(22))))
    assert [found[f"b{at}"]["parent"] for at in range(18, 22)] == ["b17", "b18", "b18", "b18"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("\x01\x00binary", "not text"),
        ('{"id": "a", "title": "A"}\n{"id": "b", "tit', "line 2"),
        ('{"id": "a", "title": "A"}\n7', "object at line 2"),
        ('// saved\n[{"title": "A"}]', "line 1"),
        ('[{"number": 1}]', "title"),
        ('[{"title": ["A"]}]', "“title” at item 1"),
        ('{"a":' * 5000, "too deep"),
        ("ID,Status\n1,To Do\n2,Done", "no title column"),
        ('Title,Status\nA,Done\n"B,Done\nC,Done', "line 3"),
        ("Title,Status\nA, and B,Done", "line 2.*3 cells"),
        (f"Title,Notes\nA,{'x' * 100_001}", "line 2 has 100,001"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadFile, match=cause):
        read(text)


def test_a_row_is_not_taken_for_the_header():
    with pytest.raises(BadFile, match="no title column; it starts with “Cím"):
        read("Cím;Típus;Szakasz\nStreichen;Task;Done\nPutzen;Task;Done", filename="Plan.CSV")


@pytest.mark.parametrize("index", [("", "", ""), (",", "0,", "1,")])
def test_a_row_of_words_that_also_name_columns_stays_a_row(index):
    text = "{}Summary,Type,Status,Billable\n{}One,Task,Done,No\n{}Two,Bug,Open,Yes\n".format(*index)
    assert tasks(text) == {"One": {"status": "done"}, "Two": {}}


def test_a_weekday_does_not_hide_the_order_of_a_date():
    text = "Title,Due\nA,Mon 01/02/2027"
    with pytest.raises(BadFile, match="day or its month first"):
        read(text)
    assert tasks(text, date_order="day-first") == {"A": {"due": "2027-02-01 23:59"}}


def test_a_markdown_file_may_be_a_table():
    table = "# Plan\n\n| Task | Status |\n|:--|---|\n| One | Done |\n| Two | |\n"
    assert tasks(table, filename="plan.md") == {"One": {"status": "done"}, "Two": {}}
    assert list(tasks(f"{table}\n- Three", filename="plan.md")) == ["Three"]


@pytest.mark.parametrize("first", ["Title", "TODO\n", "Task name"])
def test_the_header_of_a_pasted_column_is_not_a_task(first):
    assert tasks(f"{first}\nOne\nSummary") == {"One": {}, "Summary": {}}


def origins(text):
    return [task.origin for task in link(read(text))]


def test_a_task_keeps_its_origin_when_its_file_moves_on():
    assert origins("- A\n- B") == origins("- [ ] New\n- [x] A\n- [ ] B")[1:]
    assert origins("Issue key,Summary\nOP-1,Old") == origins("Issue key,Summary\nOP-1,Renamed")


def test_different_tasks_have_different_origins():
    assert origins("ID,Title\n1,Ours") != origins("ID,Title\n1,Theirs")
    ours, theirs = (jsonl({"id": 1, "title": title, "status": "open"}) for title in ("Ours", "Theirs"))
    assert origins(ours) != origins(theirs)
    assert len(set(origins("- A\n  - Test\n- B\n  - Test\n  - Test"))) == 5


ids = st.integers(0, 6)
graphs = st.lists(st.tuples(st.none() | ids, st.sets(ids, max_size=3)), min_size=1, max_size=7)


def waits(linked):
    """What each task itself waits for. Fails if that, with what it inherits, has a circle."""
    awaited = {task: [*task.depends_on, *(sub for sub in linked if sub.parent is task)] for task in linked}

    def above(task):
        return [task.parent, *above(task.parent)] if task.parent else []

    def inherited(task):
        return [other for each in above(task) for other in each.depends_on if each not in above(other)]

    TopologicalSorter({task: [*awaited[task], *inherited(task)] for task in linked}).prepare()
    return awaited


@given(graphs)
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
def test_no_circle_survives_and_every_lost_link_is_reported(links):
    rows = [[n, f"Task {n}", parent, ";".join(map(str, after))] for n, (parent, after) in enumerate(links)]
    reading = read(saved([["ID", "Title", "Parent", "Depends on"], *rows]))
    kept = sum(map(len, waits(link(reading)).values()))
    stated = sum((parent is not None) + len(after) for parent, after in links)
    assert kept + sum(map(len, reading.changed.values())) == stated


def test_a_file_whose_tasks_all_wait_for_one_another_is_refused():
    ids = [f"b{number}" for number in range(20)]
    with pytest.raises(BadFile, match="more than 100 circles"):
        tasks(jsonl(*(bead(id, after=ids) for id in ids)))
