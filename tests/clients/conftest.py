import pytest

from tests.clients.programs import Desk
from tests.support.sandbox import only_loopback


@pytest.fixture
def desk(tmp_path):
    assert only_loopback(), (
        "Run these tests with `make test-clients`, which keeps the clients off the network."
    )
    return Desk(tmp_path)


@pytest.fixture
def mcp_url(server):
    return f"{server.url}/api/mcp"
