"""A short run with code, with one fault at each step. `make faults ARGS="--landings 1000"` is the long one."""

import pytest

from tests.faults.code.run import run
from tests.faults.code.site import STEPS

FAULTS = [
    ("turn", "kill_runner"),
    ("saving", "drop_the_task"),
    ("saved", "kill_server"),
    ("verify", "push_from_outside"),
    ("batch", "delete_temporals_data"),
    ("cleared", "drop_the_task"),
    ("pushed", "kill_runner"),
]


@pytest.mark.timeout(900)
def test_faults_break_no_guarantee_of_code(tmp_path):
    report = run(tmp_path, "single", seed=1, landings=0, faults=FAULTS, seconds=400, runners=2, open_tasks=3)
    assert report.violations == {}
    assert report.steps.keys() == set(STEPS)
    assert report.landings
    assert report.outside_pushes
    assert report.drops["ok"]
