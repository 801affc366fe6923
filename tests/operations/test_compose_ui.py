"""The proxy that Compose puts before the Temporal UI, in a real nginx and before the real UI."""

import httpx2
import pytest
import yaml

from claimboard.runtime.temporal import binary, dev_server, ports
from tests.support import ROOT
from tests.support.nginx import nginx
from tests.support.ports import free_port

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
UI_PORT = SERVICES["temporal-ui"]["environment"]["TEMPORAL_UI_PORT"]


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, port, ui = tmp_path_factory.mktemp("nginx"), free_port(), free_port()
    settings = (ROOT / "deploy/temporal-ui.conf").read_text()
    assert f"temporal-ui:{UI_PORT};" in settings
    settings = settings.replace(f"temporal-ui:{UI_PORT};", f"127.0.0.1:{ui};")
    with (
        dev_server.for_a_moment(binary.find_or_install(), free_port(), "--ui-port", str(ui), opens=ui),
        nginx(folder, settings.replace("listen 8233", f"listen 127.0.0.1:{port}"), port),
    ):
        yield port


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:8233", None, 200),
        ("[::1]:8233", None, 200),
        ("localhost:8233", "http://localhost:8233", 200),
        ("other.test:8233", None, 403),
        ("127.0.0.1.other.test:8233", "http://127.0.0.1.other.test:8233", 403),
        ("localhost:8233", "http://localhost:3000", 403),
        ("localhost:8233", "http://other.test", 403),
        ("localhost:8233", "null", 403),
    ],
)
def test_only_the_uis_own_pages_are_served(port, host, origin, status):
    headers = {"Host": host} | ({"Origin": origin} if origin else {})
    for path in ("/", "/api/v1/settings"):
        url = f"http://127.0.0.1:{port}{path}"
        assert httpx2.get(url, headers=headers, trust_env=False).status_code == status


def test_no_browser_can_go_round_the_proxy():
    assert "ports" not in SERVICES["temporal-ui"]
    assert int(UI_PORT) in ports.REFUSED_BY_BROWSERS
