import pytest

from tests.support.trees import home  # noqa: F401


@pytest.fixture(autouse=True)
def _away_from_home(request):
    request.getfixturevalue("home")
