"""A night in miniature: eight runners, 200 tasks, four kinds of trouble, and nobody to help."""

import sys

import pytest

from tests.support import night_model
from tests.support.server import Server
from tests.support.shell import Shell
from tests.support.waiting import eventually

TROUBLES = {1: "Always fails", 2: "Hangs once", 3: "Meets a limit"}


@pytest.mark.timeout(420)
def test_the_rest_finishes_the_spend_is_exact_and_the_summary_names_each_problem_once(tmp_path):
    with Server(tmp_path / "server") as server, Shell(tmp_path, server.url) as shell:
        (program := tmp_path / "claude").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -IS "{night_model.__file__}"'
        )
        program.chmod(0o755)
        shell.base["PATH"] = f"{tmp_path}:{shell.base['PATH']}"
        workspace = server.workspace()
        person = workspace.person
        person.create_tasks(tasks=[{"title": TROUBLES.get(number, "Routine")} for number in range(1, 201)])
        for number in range(8):
            shell.start(
                workspace.member("agent", f"runner {number}"),
                "agent",
                "--tasks",
                "--preset",
                "claude",
                "--stall",
                "20",
            )

        def count(status):
            return person.get_board_state(limit=0)["counts"][status]

        eventually(lambda: count("done") >= 60, timeout=120, every=0.3)
        server.stop()
        server.start()
        eventually(lambda: (count("done"), count("review")) == (199, 1), timeout=200, every=0.3)
        eventually(lambda: not any(runner["turns"] for runner in person.list_runners()["runners"]), every=0.3)
        summary = person.get_summary()

    assert round(summary["costUsd"] * 100) == sum(map(int, shell.lines("spent")))
    assert (summary["estimated"], summary["partial"]) == (False, False)
    assert summary["counts"] == {"done": 199, "waiting": 0, "failed": 2, "halted": 2}, summary
    stuck, hung = summary["failed"]
    assert (stuck["key"], "5 runs in a row" in stuck["text"]) == ("T-1", True)
    assert (hung["key"], "reported nothing" in hung["text"], "finished later" in hung["text"]) == (
        "T-2",
        True,
        True,
    )
    away, limited = summary["halted"]
    assert ("away once" in away["text"], "usage limit" in limited["text"]) == (True, True)
