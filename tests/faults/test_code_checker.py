"""The checker of code passes Claimboard as it is, and fails it when a guard is taken away or the history is doctored.

The board and a runner work in this process, one turn at a time, on the harness's own repository and scripts.
"""

import random
import shutil
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from claimboard.board.code import batches
from claimboard.board.core import changes
from claimboard.cli.repository import landing
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import find_checkout
from claimboard.cli.repository.workshop import RepositoryWorkshop
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.turn import Program
from tests.faults.code import checker
from tests.faults.code.evidence import Evidence
from tests.faults.code.people import Lead
from tests.faults.code.site import COMMAND, PROJECT, Site
from tests.faults.history import History
from tests.support.trees import home as home

pytestmark = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
MOST_TURNS = 15


class Killed(BaseException):
    pass


class Story:
    def __init__(self, workspace, folder):
        self.workspace, self.site, self.history = workspace, Site(folder), History()
        person, agent = workspace.person, workspace.agent
        self.project_id = person.update_project(name=PROJECT, runners=[agent.id])["project"]["id"]
        self.lead = Lead(self.history, person, person.call, random.Random(1))
        self.before, self.after = {}, {}  # What happens once, around the runner's next call of an operation.
        self.over = threading.Event()

    def start(self):
        client = SimpleNamespace(call=self.call, url="http://board.invalid", token=self.workspace.agent.token)
        spool, program = Spool(client.url, self.workspace.agent.id), Program(COMMAND, 60)
        self.workshop = RepositoryWorkshop(client, spool, program, find_checkout(self.site.root))

    def call(self, operation, /, **arguments):
        if operation == "renew_turn":  # The board's clock stands still, so no turn needs it.
            self.over.wait(arguments["waitSeconds"])
            return {"stop": None, "safeSeconds": 1e9}
        self.before.pop(operation, dict)()
        answer = self.workspace.agent.call(operation, **arguments)
        self.after.pop(operation, dict)()
        return answer | {"safeSeconds": 600} if operation == "clear_landing" else answer

    def take_turns(self, *, lands):
        """In the workflow's place, it offers the whole queue, and from then on one change at a time."""
        for most in [16, *[1] * MOST_TURNS]:
            if lands:
                self.workspace.apply(batches.offer, self.project_id, most)
            turn = self.call("next_turn", runnerId="one", repository=PROJECT, tasks=True)["turn"]
            if turn is None:
                return
            with suppress(Killed):
                self.workshop.errand(turn).see_through(self.call)

    def queue(self, *titles):
        keys = self.lead.plan(titles)
        self.take_turns(lands=False)
        return keys

    def findings(self):
        self.take_turns(lands=True)
        return checker.violations(self.workspace.apply(Evidence, self.site, self.history))


@pytest.fixture
def story(workspace, home, tmp_path, monkeypatch):
    story = Story(workspace, tmp_path / "repository")
    monkeypatch.setenv("FAULTS", str(story.site.folder))
    story.start()
    yield story
    story.over.set()


def two_changes_fail_only_together(story):
    story.queue("clash", "clash")


def the_runner_dies_before_its_report(story):
    def die():
        raise Killed

    story.queue("plain")
    story.before["report_landing"] = die


def somebody_pushes_after_the_clearance(story):
    story.queue("plain")
    story.after["clear_landing"] = story.site.push_from_outside


def the_task_is_dropped_after_the_clearance(story):
    [key] = story.queue("plain")
    story.after["clear_landing"] = lambda: story.lead.drop(key)


def verify_no_batch(patch):
    patch(landing, "_objection", lambda *_: None)


def read_no_trailers(patch):
    patch(landing, "_already_landed", lambda *_: {})


def push_by_force(patch):
    push = Clone.push
    patch(
        Clone, "push", lambda clone, tips, **_: push(clone, {name: f"+{tip}" for name, tip in tips.items()})
    )


def let_a_cleared_task_be_moved(patch):
    patch(changes, "LONGEST_PUSH_SECONDS", 0)


@pytest.mark.parametrize(
    ("mishap", "remove_guard", "checks"),
    [
        (two_changes_fail_only_together, verify_no_batch, {"every_tip_passed_verify"}),
        (
            the_runner_dies_before_its_report,
            read_no_trailers,
            {"each_done_task_is_there_once_and_no_other", "the_board_and_the_base_agree"},
        ),
        (
            somebody_pushes_after_the_clearance,
            push_by_force,
            {"the_base_moves_only_forwards", "every_outside_push_is_there"},
        ),
        (
            the_task_is_dropped_after_the_clearance,
            let_a_cleared_task_be_moved,
            {"each_done_task_is_there_once_and_no_other"},
        ),
    ],
)
def test_the_checker_of_code_fails_when_a_guard_is_removed(story, monkeypatch, mishap, remove_guard, checks):
    """The same mishap comes first with the guard in place."""
    mishap(story)
    assert story.findings() == {}
    remove_guard(monkeypatch.setattr)
    mishap(story)
    assert story.findings().keys() >= checks


def test_the_checker_of_code_fails_on_a_doctored_history(story, tmp_path):
    site = story.site
    story.queue("plain")
    [dropped] = story.queue("plain")
    story.lead.drop(dropped)
    assert story.findings() == {}
    [branch] = set(site.branches()) - {site.base}
    tip, message = site.tip(), site.git("log", "-1", "--format=%B", site.base)
    sound = shutil.copytree(site.origin, tmp_path / "sound")

    def found_after(*command):
        site.git(*command)
        found = story.findings().keys()
        shutil.rmtree(site.origin)
        shutil.copytree(sound, site.origin)
        return found

    def found_with(files_of, parent, message):
        forged = site.git("commit-tree", "-p", parent, "-m", message, f"{files_of}^{{tree}}")
        return found_after("update-ref", f"refs/heads/{site.base}", forged)

    once = "each_done_task_is_there_once_and_no_other"
    assert found_after("branch", "--delete", "--force", branch) == {"no_work_is_lost"}
    assert found_after("update-ref", f"refs/heads/{site.base}", site.first) >= {once, "no_work_is_lost"}
    assert once in found_with(tip, tip, message)
    assert once in found_with(tip, tip, "By nobody")
    assert once in found_with(branch, tip, f"Work\n\nClaimboard-Task: {dropped}\nClaimboard-Receipt: rct_1")
    assert "what_landed_is_what_was_verified" in found_with(branch, site.first, message)
    (site.folder / "passed").write_text("")
    assert story.findings().keys() == {"every_tip_passed_verify", "what_landed_is_what_was_verified"}
