"""A command under its keeper, with the test in the runner's place. No server is needed."""

import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from claimboard.cli.runner import keeper
from claimboard.cli.runner.process import Process
from tests.support.shell import Shell, gate, has_ended, is_suspended, kill
from tests.support.waiting import eventually

SLEEPER = "sh -c 'echo $$ >> pids; exec sleep 600'"
# A child in the command's group, one in another group, one in another session, and an orphan in another session.
SCATTERED = f"{SLEEPER} & timeout 600 {SLEEPER} & setsid {SLEEPER} & (setsid {SLEEPER} &); echo $$ >> pids"


class Kept:
    def __init__(self, home, pool):
        self.shell, self._pool = Shell(home, None), pool
        self.process = Process(echo=False)

    def start(self, script, timeout=600):
        command = ["sh", "-c", f"cd {self.shell.home}; {script}"]
        self._code = self._pool.submit(self.process.run, command, "", {"PATH": os.environ["PATH"]}, timeout)

    def scatter(self, first="true", **options):
        self.process.allow(math.inf)
        self.start(f"{first}; {SCATTERED}; {gate()}", **options)
        return self.shell.lines("pids", 5)

    def suspend(self, pids):
        self.process.allow(keeper.now())
        eventually(lambda: all(map(is_suspended, pids)))

    def end(self):
        return self._code.result(60), self.process.stopped_for


@pytest.fixture
def kept(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        kept = Kept(tmp_path, pool)
        yield kept
        kept.process.stop("interrupted")


def test_a_command_that_was_never_allowed_never_starts(kept):
    kept.start("touch started")
    kept.process.allow(keeper.now())
    kept.process.stop("taken_over")
    assert kept.end()[1] == "taken_over"
    assert not (kept.shell.home / "started").exists()


def test_the_whole_family_is_suspended_at_the_deadline_and_goes_on_with_the_next(kept):
    pids = kept.scatter()
    kept.suspend(pids)
    kept.process.allow(math.inf)
    eventually(lambda: not any(map(is_suspended, pids)))
    assert not any(map(has_ended, pids))


def test_a_suspended_command_that_lost_its_turn_never_runs_again(kept):
    pids = kept.scatter("trap 'touch ran' TERM CONT HUP EXIT")
    kept.suspend(pids)
    kept.process.stop("taken_over")
    assert kept.end() == (128 + signal.SIGKILL, "taken_over")
    eventually(lambda: all(map(has_ended, pids)))
    assert not (kept.shell.home / "ran").exists()


def test_the_time_to_clean_up_ends_with_the_deadline(kept):
    kept.scatter("trap 'echo >> asked; sleep 4; touch late' TERM")
    kept.process.stop("interrupted")
    kept.shell.lines("asked")
    kept.process.allow(keeper.now())
    assert kept.end() == (128 + signal.SIGKILL, "interrupted")
    assert not (kept.shell.home / "late").exists()


def test_nothing_outlives_the_time_limit_in_any_group_or_session(kept):
    pids = kept.scatter(timeout=2)
    assert kept.end() == (128 + signal.SIGTERM, "overran")
    assert all(map(has_ended, pids))


def test_time_spent_suspended_does_not_count_towards_the_limit(kept):
    kept.process.allow(math.inf)
    kept.start(f"echo $$ >> pids; {gate()}", timeout=3)
    kept.suspend(kept.shell.lines("pids"))
    past_the_limit = keeper.now() + 3
    eventually(lambda: keeper.now() > past_the_limit)
    kept.shell.open_gate()
    kept.process.allow(math.inf)
    assert kept.end() == (0, None)


def test_only_a_daemon_outlives_a_command_that_ends_by_itself(kept):
    pids = kept.scatter()
    leaders = {pid for pid in pids if os.getsid(int(pid)) == int(pid)}
    kept.shell.open_gate()
    assert kept.end() == (0, None)
    left = {pid for pid in pids if not has_ended(pid)}
    for pid in left:
        kill(pid)
    assert (len(left), left < leaders) == (2, True)


def test_a_command_does_not_outlive_its_keeper(kept):
    kept.process.allow(math.inf)
    kept.start(f"timeout 600 {SLEEPER} & echo $PPID > keeper; echo $$ >> pids; wait")
    pids = kept.shell.lines("pids", 2)
    its_keeper = psutil.Process(int(kept.shell.lines("keeper")[0]))
    kept.suspend(pids)  # Which shows that the keeper is past telling whom it started.
    its_keeper.kill()
    assert kept.end()[1] == "keeper_died"
    eventually(lambda: all(map(has_ended, pids)))
