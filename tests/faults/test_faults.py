"""A short run on each topology, with every kind of fault once. `make faults` is the long one."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.run import run
from tests.faults.topologies import TOPOLOGIES

OPERATIONS = 1000


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Side by side, since most of a run is spent waiting for processes and deadlines."""

    def short_run(name, folder):
        faults = len(TOPOLOGIES[name].FAULTS)
        return run(folder, name, seed=1, operations=OPERATIONS, faults=faults, seconds=300, think=0.1)

    with ThreadPoolExecutor() as together:
        yield {name: together.submit(short_run, name, tmp_path_factory.mktemp(name)) for name in TOPOLOGIES}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_faults_break_no_guarantee(runs, topology):
    report = runs[topology].result()
    assert report.violations == {}
    assert report.faults.keys() == set(TOPOLOGIES[topology].FAULTS)
    assert report.operations >= OPERATIONS
    assert report.retried
    assert report.commands.keys() == {"marked", "unmarked"}
    for kind in ("run.completed", "run.stale", "approval.granted", "thread.closed.answered"):
        assert report.events[kind], kind
