"""The morning's summary."""

from datetime import UTC, datetime

from claimboard.board.pages import charts
from tests.support.landing import PretendRunner
from tests.support.workspace import refused


def keys(summary, name):
    return [entry["key"] for entry in summary[name]]


def test_it_names_each_thing_once(workspace, person, agent, rival, clock):
    person.import_tasks(text="- [x] Finished long ago")
    landed = (runner := PretendRunner(workspace)).queue()
    runner.land()
    stuck, recovered, reviewed = person.add(), person.add(), person.add(needsReview=True)
    for key in (*[stuck] * 5, recovered, recovered):
        agent.release_task(**agent.claim(key), reason="No luck\nand a long log")
    clock.advance(1)
    for key in (recovered, reviewed):
        agent.report_usage(**(lease := agent.claim(key)), costUsd=0.25)
        agent.complete_task(**lease, outcome="Done")
    thread = person.send_message(recipient=rival.id, text="Hello")["threadId"]
    for ending in ("postponed", "postponed", "crashed"):
        clock.advance(5)
        rival.end_turn(turnId=rival.next_turn(runnerId="one")["turn"]["turnId"], ending=ending)
    person.set_spend_limit(usdPerDay=0.1)

    summary = person.get_summary()
    assert keys(summary, "done") == [recovered, landed]
    assert runner.tip[:10] in summary["done"][1]["text"]
    assert keys(summary, "waiting") == [reviewed]
    failed = {entry["key"] or entry["path"]: entry["text"] for entry in summary["failed"]}
    assert [*failed] == [stuck, f"/threads/{thread}", recovered]
    assert failed[recovered] == "A run ended without finishing. No luck. It was finished later."
    assert [entry["path"] for entry in summary["halted"]] == ["/settings/limits", f"/agents/{rival.id}"]
    assert summary["headline"] == "2 done, 1 waiting, 3 failed, 2 halted. Cost: $0.50."
    assert person.get_summary(limit=1)["counts"] == summary["counts"]


def test_it_starts_where_this_person_last_looked(workspace, person, agent, clock):
    def finish():
        clock.advance(minutes=1)
        agent.complete_task(**agent.claim(key := person.add()), outcome="Done")
        clock.advance(minutes=1)
        return key

    first = finish()
    person.mark_summary_read()
    assert keys(person.get_summary(), "done") == [first], "a second look in one sitting loses nothing"
    second = finish()
    clock.advance(hours=8)
    person.mark_summary_read()
    assert keys(person.get_summary(), "done") == [second]
    assert keys(workspace.member("person", "colleague").get_summary(), "done") == [second, first]


def test_the_charts_have_each_days_figures(workspace, person, agent, clock):
    clock.advance(86_400 - clock.now % 86_400)
    lease = agent.claim(key := person.add(needsReview=True))
    agent.report_usage(**lease, costUsd=2)
    receipt = agent.complete_task(**lease, outcome="Done")["receiptId"]
    clock.advance(hours=25)
    person.review_task(id=key, receiptId=receipt, decision="accept")
    last_two = [[bar.text for bar in bars[-2:]] for bars in workspace.apply(charts.daily).values()]
    assert last_two == [["0", "1"], ["$2.00", "none reported"], ["no decision", "25.0 h"]]


def test_the_daily_time_follows_its_zone_across_daylight_saving(person, clock, monkeypatch):
    monkeypatch.setattr(clock, "now", datetime(2031, 3, 29, 12, tzinfo=UTC).timestamp())
    assert person.set_daily_summary(at="8:00", timezone="Europe/Paris")["nextAt"] == "2031-03-30T06:00:00Z"
    assert person.set_daily_summary()["nextAt"] is None
    for zone in ("Paris", "../etc", "Europe"):
        with refused("invalid_argument"):
            person.set_daily_summary(at="08:00", timezone=zone)


def test_no_problem_hides_another(person, agent, clock):
    person.add()
    agent.report_usage(turnId=agent.next_turn(runnerId="one", tasks=True)["turn"]["turnId"], costUsd=1)
    again = agent.next_turn(runnerId="one", tasks=True)["turn"]  # As a runner that has lost its turn.
    agent.end_turn(turnId=again["turnId"], ending="postponed", output="At its usage limit")
    person.set_spend_limit(usdPerDay=1)
    person.pause_work()
    halted = [entry["text"] for entry in person.get_summary()["halted"]]
    problems = "was lost", "usage limit", "limit of $1.00", "was paused"
    assert [sum(words in text for text in halted) for words in problems] == [1, 1, 1, 1]


def test_a_question_that_outlasts_its_hold_is_named_once(person, agent, clock):
    agent.request_input(**(lease := agent.claim(key := person.add())), question="Well?")
    clock.advance(hours=8)
    with refused("lease_lost"):
        agent.report_progress(**lease)
    summary = person.get_summary()
    assert (keys(summary, "waiting"), summary["failed"]) == ([key], [])
