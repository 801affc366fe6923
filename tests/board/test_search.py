import random
from contextlib import closing

import pytest

from claimboard.board.basics.settings import Settings
from claimboard.board.core import indexing, words
from claimboard.board.finding import search_walks
from claimboard.board.planning import editing
from claimboard.board.service import Board
from tests.support.templates import with_schema
from tests.support.workspace import Workspace


def found(member, **arguments):
    return [card["key"] for card in member.search(**arguments)["tasks"]]


@pytest.mark.parametrize(
    "query",
    [
        "CAFE",
        "café",
        "résumé cafe",
        "strasse",
        "lodz",
        "migrat",
        "数据",
        "🚀",
        "c++ (cafe)",
        '"cafe" -resume*',
        "t-1",
    ],
)
def test_case_accents_and_punctuation_do_not_matter(person, query):
    key = person.add("Café migration 🚀", description="A resume from Straße, Łódź. 迁移数据库 in C++")
    person.add("Something else")
    assert found(person, query=query) == [key]


@pytest.mark.parametrize(
    ("query", "text", "other"),
    [
        ("上海", "我们在上海开会", "海上的船"),
        ("上海市", "去上海市", "上海的海市蜃楼"),
        ("开会 上海", "我们在上海开会", "在上海会开车"),
        ("海", "上海", "上山"),
        ("api 接口", "修复API接口", "API口接"),
        ("一二三四五六七八九十" * 4, "零" * 59 + "一二三四五六七八九十" * 4, "一二三四五六七八九十"),
        ("バス", "ﾊﾞｽに乗る", "パスに乗るスバル"),
        ("京都", "京都へ行く", "東京の都市"),
        ("서울", "\u1109\u1165\u110b\u116e\u11af에서 회의", "울산에서"),
        ("베이스", "데이터베이스를 옮기기", "스베이"),
        ("ข้าว", "ฉันกินข้าวเย็น", "ข่าวนี้กว้างข้างขวา"),
        ("น", "กิน", "กา"),
        ("ເຂົ້າ", "ກິນເຂົ້າ", "ເຂົາເຈົ້າ"),
        ("ភាសា", "រៀន\u200bភាសាខ្មែរ", "សាភា"),
        ("किताब", "नई किताबें", "कुत्ता बीमार"),
        ("दिन", "आज का दिन", "दान नहीं"),
        ("जरूर", "ज़रूर", "जोर"),
        ("বই", "নতুন বই", "বাইরে"),
        ("பால்", "பால் வாங்கு", "பல் வலி"),
        ("محمد", "مُحَمَّد", "محمود"),
        ("مُحَمَّد", "محـــمد", "محمود"),
        ("احمد 12", "أَحْمَد ١٢", "أحمد ١٣"),
        ("میخواهم", "مي\u200cخواهم", "خواهر"),  # noqa: RUF001
        ("שלום", "בֵּית־שָׁלוֹם", "שלג"),
        ("שלום", "שלומי", "שלג"),
    ],
)
@pytest.mark.parametrize("filters", [{}, {"label": "rare"}])
def test_each_script_is_matched_as_it_is_read(person, query, text, other, filters):
    """With the filter the label's index is walked, and without it the words'."""
    key = person.add(text, labels=["rare"])
    person.add(other, labels=["rare"])
    person.add(text)
    assert found(person, query=query, **filters) == ([key] if filters else ["T-3", key])


@pytest.mark.parametrize(
    "query", ["'; DROP TABLE tasks; --", "%", "_", '"', "\\", "a:* & !b", "NEAR(a b)", "x" * 20_000, "a\x00b"]
)
def test_a_query_is_only_ever_text(person, query):
    person.add("Plain")
    assert found(person, query=query) == []


def test_the_longest_description_is_replaced_whole(person):
    old, new = (" ".join(f"{stem}{number}" for number in range(9_000)) for stem in ("before", "after"))
    key = person.add(description=old)
    person.update_task(id=key, description=new)
    assert (found(person, query="before"), found(person, query="after8999")) == ([], [key])


def test_an_edit_is_searchable_and_another_workspace_is_not(board, person):
    key = person.add("Alpha")
    Workspace(board).person.add("Beta")
    person.update_task(id=key, title="Beta")
    assert (found(person, query="alpha"), found(person, query="beta")) == ([], [key])


@pytest.mark.parametrize("query", ["", "task"])
def test_filters_and_pages(person, agent, query):
    keys = [
        person.add(project="web" if number % 2 else None, labels=["bug"] * (number < 3))
        for number in range(5)
    ]
    agent.claim(keys[1])
    assert found(person, query=query, project="web") == [keys[3], keys[1]]
    assert found(person, query=query, label="bug", status="todo") == [keys[2], keys[0]]
    assert (
        found(agent, query=query, assignee="me") == found(person, query=query, assignee=agent.id) == [keys[1]]
    )
    first = person.search(query=query, limit=3)
    rest = person.search(query=query, limit=3, cursor=first["nextCursor"])
    assert ([card["key"] for card in first["tasks"] + rest["tasks"]], rest["nextCursor"]) == (
        keys[::-1],
        None,
    )


def test_decisions_are_found_too(person):
    person.record_decision(text="Use Postgres", reason="Concurrency", project="web")
    assert [note["text"] for note in person.search(query="concurrency", project="web")["decisions"]] == [
        "Use Postgres"
    ]
    assert person.search(query="concurrency", project="app")["decisions"] == []


WORDS = ["common"] * 6 + ["usual"] * 3 + ["rare"]
PROJECTS = ["big"] * 4 + ["small", None]
LABELS = ["bug"] * 4 + ["docs", None]


def write_at_random(chance, person, agent, beside):
    """Gives the name of each task and decision, oldest first, with its words and the filters that it passes."""
    epic = person.add("Epic")
    yield epic, ["epic"], {"status": "todo"}
    for number in range(90):
        beside.add("common usual rare", project="big", labels=["bug"])
        terms, project, label = chance.sample(WORDS, 2), chance.choice(PROJECTS), chance.choice(LABELS)
        text = " ".join([*terms, f"n{number}"])
        if number % 6 == 0:
            person.record_decision(text=text, project=project)
            yield text, terms, {"project": project}
            continue
        parent, due = chance.choice([epic, None]), chance.choice(["2030-01-01", None])
        key = person.add(text, project=project, labels=label, parent=parent, dueAt=due)
        status = chance.choice(["todo", "todo", "done", "backlog"])
        passes = {"status": status, "project": project, "label": label, "parent": parent}
        if status == "done":
            agent.complete_task(**agent.claim(key), outcome="Done")
            passes["assignee"] = agent.id
        elif status == "backlog":
            person.update_task(id=key, status=status)
        elif due:
            passes["dueBefore"] = "2030-06-01"
        yield key, terms, passes


def test_every_walk_finds_what_a_plain_scan_would(board, person, agent, monkeypatch):
    monkeypatch.setattr(search_walks, "SAMPLE", 3)  # So that a small board has common and rare things.
    chance = random.Random(8)
    written = list(write_at_random(chance, person, agent, Workspace(board).person))
    choices = {"project": PROJECTS, "label": LABELS, "status": ["todo", "done", "review"]}
    choices |= {"assignee": [agent.id], "parent": ["T-1"], "dueBefore": ["2030-06-01"]}
    for _ in range(200):
        query = chance.choice(["", "comm", "rare", "usual common", "ommon"])
        names = chance.sample(sorted(choices), chance.randint(0, 3))
        filters = {name: value for name in names if (value := chance.choice(choices[name]))}
        expected = [
            name
            for name, terms, passes in (written if "dueBefore" in filters and not query else written[::-1])
            if filters.items() <= passes.items()
            and all(any(word.startswith(start) for word in terms) for start in query.split())
            and (query or name.startswith("T-"))
        ]
        cursor = None
        for at in range(0, max(len(expected), 1), 7):
            page = person.search(query=query, **filters, limit=7, cursor=cursor)
            shown = [card["key"] for card in page["tasks"]] + [note["text"] for note in page["decisions"]]
            assert shown == sorted(expected[at : at + 7], key=lambda name: not name.startswith("T-"))
            cursor = page["nextCursor"]
        assert cursor is None


@pytest.mark.parametrize("sample", [2, 500])
def test_no_page_loses_a_task_that_was_indexed_out_of_turn(workspace, person, monkeypatch, sample):
    """As when an agent adds one while a workspace is being restored."""
    monkeypatch.setattr(search_walks, "SAMPLE", sample)
    keys = [person.add("Alpha") for _ in range(9)]
    for key in keys[:-1]:
        id = person.get_task(id=key)["task"]["id"]
        workspace.apply(lambda tx, id=id: tx.run("DELETE FROM search_entries WHERE subject_id = :id", id=id))
        workspace.apply(words.index, id, "alpha")
    shown, cursor = [], None
    for _ in range(3):
        page = person.search(query="alpha", limit=3, cursor=cursor)
        shown, cursor = shown + [card["key"] for card in page["tasks"]], page["nextCursor"]
    assert (sorted(shown), cursor) == (keys, None)


def long_text(letter):
    return " ".join(f"{letter}{number:08}" for number in range(7000))


def test_long_texts_are_found_by_every_word_and_in_order_once_their_call_is_answered(person):
    tasks = [{"title": "Alpha", "description": text} for text in (long_text("a"), "", long_text("b"))]
    person.create_tasks(tasks=tasks)
    person.record_decision(text="Beta", reason=long_text("c"))
    assert found(person, query="alpha") == ["T-3", "T-2", "T-1"]
    assert found(person, query="alpha a00000000 a00006999") == ["T-1"]
    assert len(person.search(query="beta c00006999")["decisions"]) == 1

    person.update_task(id="T-1", description=long_text("d"))
    person.update_task(id="T-3", description="Short")
    assert found(person, query="alpha d00000000 d00006999") == ["T-1"]
    assert found(person, query="short") == ["T-3"]
    assert found(person, query="a0000") == found(person, query="b0000") == []


@pytest.fixture
def unshared(new_database_url, tmp_path):
    """What a merge deletes counts among its rows, and would depend on what other tests left in the index."""
    settings = Settings(data_dir=tmp_path, database_url=new_database_url(migrated=True), rate_per_minute=0)
    with closing(Board(with_schema(settings))) as board:
        yield Workspace(board)


def test_a_long_text_is_indexed_in_short_steps_that_hold_nothing_else_up(unshared):
    workspace, board, person, agent = unshared, unshared.board, unshared.person, unshared.agent

    def step(rule):
        """Gives the rule's result and how many rows it wrote, those of SQLite's full-text index among them."""
        count = "SELECT total_changes()" if board.database.file else "SELECT 0"
        with board.transaction(person.caller) as tx:
            before, result, tx.sequel = tx.value(count), rule(tx), None
            tx.run("SAVEPOINT flushed")
            return result, tx.value(count) - before

    keys = [person.add("Alphabets", description=long_text(letter)) for letter in "abcd"]
    for key in keys:
        edit = editing.UpdateTask(id=key, description=long_text("e"))
        assert step(lambda tx, edit=edit: editing.update_task(tx, edit))[1] < 1000
    assert agent.claim()
    more = True
    while more:
        assert found(person, query="alpha") == keys[::-1]
        more, rows = step(indexing.catch_up)
        assert rows < 4 * words.PAGES_PER_MERGE
    assert found(person, query="e00006999") == keys[::-1]
    if board.database.file:
        workspace.apply(
            lambda tx: tx.run("INSERT INTO search_index (search_index, rank) VALUES ('integrity-check', 1)")
        )
        [setting] = workspace.rows("SELECT v FROM search_index_config WHERE k = 'automerge'")
        assert setting.v == words.FTS5_AUTOMERGE
