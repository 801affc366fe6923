import pytest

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
    "query", ["'; DROP TABLE tasks; --", "%", "_", '"', "\\", "a:* & !b", "NEAR(a b)", "x" * 20_000, "a\x00b"]
)
def test_a_query_is_only_ever_text(person, query):
    person.add("Plain")
    assert found(person, query=query) == []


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
