"""A runner's working trees, in this process and with no server."""

import os
import threading
from contextlib import contextmanager

import pytest

from claimboard.cli.repository import scripts
from claimboard.cli.repository.trees import Trees
from claimboard.cli.runner.lease import Lease
from tests.support.shell import ELSEWHERE


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no settings of git's or Claimboard's."""
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in [*ELSEWHERE, "XDG_DATA_HOME", *(name for name in os.environ if name.startswith("GIT_"))]:
        monkeypatch.delenv(name, raising=False)
    return folder


@contextmanager
def standing_lease():
    """One that the server never takes back."""
    over = threading.Event()

    def renew_turn(_, waitSeconds, **__):
        over.wait(waitSeconds)
        return {"stop": None, "safeSeconds": 1e9}

    with Lease(renew_turn, {"turnId": "turn_1", "renewEverySeconds": 600}) as lease:
        yield lease
    over.set()


@contextmanager
def lent(repository, kind="command", commit=None, **more):
    clone = repository.clone()
    tip = clone.fetch_base()
    with Trees(clone).lend(kind, clone.fetch(commit or tip), clone.config_at(tip), **more) as tree:
        yield tree


def run_in(tree, line, timeout=60):
    with standing_lease() as lease:
        return scripts.run(tree, line, timeout, lease)
