"""From a receipt to base, with the real server, its workflow and real runners."""

import pytest

from tests.support.jobs import CHECK
from tests.support.repositories import Repository, commit, git, write
from tests.support.shell import Shell, gate
from tests.support.waiting import eventually
from tests.support.workspace import refused


class Team:
    def __init__(self, live, shell, repository):
        self.live, self.person, self.shell, self.repository = live, live.person, shell, repository
        self.person.update_project(name="shop", runners=[live.agent.id])

    def start_runner(self, script="true", *options, root=None):
        return self.shell.runner(self.live.agent, script, *options, cwd=root or self.repository.root)

    def submit(self, files, head=None):
        """As an agent in a chat does it."""
        key = self.person.add(project="shop")
        head = head or self.repository.branch(f"chat/{key}", files)
        artifacts = [{"kind": "commit", "uri": head[:10]}]
        self.live.rival.complete_task(**self.live.rival.claim(key), outcome="Done", artifacts=artifacts)
        return key

    def reaches(self, status, *keys):
        eventually(lambda: all(self.person.status(key) == status for key in keys), every=0.1)

    def accept(self, *keys):
        self.reaches("review", *keys)
        for key in keys:
            receipt = self.person.get_diff(id=key)["receiptId"]
            self.person.review_task(id=key, decision="accept", receiptId=receipt)

    def notices(self, words):
        """Waits for one with these words, and gives how many there are."""
        statement = "SELECT 1 FROM inbox_items WHERE workspace_id = :workspace AND kind = 'notice' AND text LIKE :like"
        return len(eventually(lambda: self.live.rows(statement, like=f"%{words}%")))

    def landed(self):
        return self.repository.git(
            "log", "--reverse", "--format=%(trailers:key=Claimboard-Task,valueonly)"
        ).split()


@pytest.fixture
def team(live, server, home, tmp_path):
    with Shell(home, server.url) as shell:
        yield lambda files=None, **keys: Team(
            live, shell, Repository(tmp_path, files, **{"verify": CHECK} | keys)
        )


def test_a_conflict_and_a_failure_beside_others_go_back_and_hold_up_nothing(team):
    team = team(remote=True)
    keys = [team.submit(files) for files in ({"left": "", "a": "1"}, {"a": "2"}, {"right": ""}, {"b": ""})]
    first, conflicting, clashing, last = keys
    missing = team.submit({}, head="f" * 40)
    runner = team.start_runner()
    team.reaches("review", *keys, missing)
    assert "+2" in team.person.get_diff(id=conflicting)["patch"]
    runner.terminate()
    runner.wait(60)
    team.accept(*keys)

    team.start_runner(root=team.repository.another_checkout())
    team.reaches("done", first, last)
    team.reaches("todo", conflicting, clashing)
    assert team.landed() == [first, last]
    claims = [team.live.rival.start_task(id=key) for key in (conflicting, clashing)]
    assert [claim["feedback"]["kind"] for claim in claims] == ["conflict", "landing"]

    mend = team.repository.branch("mend", {"a": "3"})
    team.person.land_commit(id=conflicting, commit=mend)
    revert = team.person.revert_task(id=last)["task"]["key"]
    team.reaches("done", conflicting, revert)
    assert team.repository.files() == ["README.md", "a", "claimboard.toml", "left"]
    assert (team.repository.read("a"), len(team.landed())) == ("3", 4)


def test_a_broken_base_a_dirty_checkout_and_a_rewritten_base_each_wait_with_a_notice(team):
    team = team({"bad": "", "a": "old"}, review=[])
    root, waiting = team.repository.root, team.submit({"a": "new"})
    write(root, {"a": "mine"})
    team.start_runner()
    team.notices("fails verify by itself")
    mend = team.submit({"bad": None})
    team.reaches("done", mend)

    team.notices("is checked out")
    assert ((root / "a").read_text(), team.person.status(waiting)) == ("mine", "landing")
    write(root, {"a": "old"})
    team.reaches("done", waiting)
    assert ((root / "a").read_text(), team.landed()) == ("new", [mend, waiting])
    assert team.notices("fails verify by itself") == 1

    git(root, "commit", "--amend", "--quiet", "--message", "Rewritten")
    tip, halted = commit(root, {}), team.submit({"b": ""})
    team.notices("history was rewritten")
    assert (team.repository.tip(), team.person.status(halted)) == (tip, "landing")
    team.person.resume_landing(name="shop")
    team.reaches("done", halted)


def test_an_outside_push_and_a_crash_before_the_report_leave_the_change_there_once(team, home):
    pause = f"if [ -e a ] && [ -e outside ]; then echo >> ~/verifying; (cd; {gate()}); fi"
    team = team(remote=True, review=[], verify=pause)
    repository, key = team.repository, team.submit({"a": ""})
    repository.push({"outside": "1"})
    runner = team.start_runner()
    team.shell.lines("verifying")
    outside = repository.push({"outside": "2"})
    killing = f"#!/bin/sh\nif grep -q refs/heads/main; then kill -9 {runner.pid}; rm $0; fi\n"
    write(repository.origin, {"hooks/post-receive": killing})
    (repository.origin / "hooks/post-receive").chmod(0o755)
    team.shell.open_gate()
    assert runner.wait(60) == -9
    assert (team.landed(), team.person.status(key)) == ([key], "landing")
    with refused("being_pushed"):
        team.person.update_task(id=key, status="dropped")

    team.start_runner()
    team.reaches("done", key)
    assert team.person.get_diff(id=key)["change"]["landedAs"] == repository.tip()
    assert (team.landed(), repository.git("rev-parse", "main^")) == ([key], outside)
    assert len(team.shell.lines("verifying")) == 2
