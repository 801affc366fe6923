"""Costs, limits and pauses in an export."""

from tests.support.workspace import Workspace


def test_costs_come_back_and_each_scope_keeps_one_control(board, workspace, person, agent, files, clock):
    for usd in (1, 2):
        clock.advance(hours=24)
        agent.report_usage(**(lease := agent.claim(person.add(project="shop"))), costUsd=usd)
        agent.complete_task(**lease, outcome="Done")
    person.set_spend_limit(usdPerDay=2)
    person.pause_work()
    copy = Workspace(board)
    copy.person.set_spend_limit(usdPerDay=50, usdPerTask=5)
    files.bring(copy, files.export(workspace))

    for by in ("day", "task", "project"):
        assert copy.person.get_usage(by=by) == person.get_usage(by=by)
    [control] = copy.person.list_controls()["controls"]
    assert (control["usdPerDay"], control["usdPerTask"], bool(control["pausedAt"])) == (2, 5, True)
    copy.person.resume_work()
    copy.person.set_spend_limit(usdPerDay=3)
    assert copy.agent.claim(copy.person.add())
