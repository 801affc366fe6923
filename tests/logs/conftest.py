import pytest

from tests.support.shell import Shell


@pytest.fixture
def shell(tmp_path, server):
    with Shell(tmp_path, server.url) as shell:
        yield shell
