import pytest

from tests.support.delegation import Runner


@pytest.fixture
def third(workspace):
    return workspace.member("agent", "third")


@pytest.fixture
def runner(workspace, rival):
    """Runs the turns of `rival`."""
    return Runner(workspace, rival)
