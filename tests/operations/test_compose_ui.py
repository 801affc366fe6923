"""The proxy that Compose puts before the Temporal UI, in a real nginx and before the real UI."""

import subprocess

import httpx2
import pytest
import yaml
from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.runtime.temporal import binary, dev_server, ports
from tests.support import ROOT
from tests.support.conda import conda_install
from tests.support.ports import free_port
from tests.support.waiting import eventually

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
UI_PORT = SERVICES["temporal-ui"]["environment"]["TEMPORAL_UI_PORT"]
AROUND = """
daemon off; master_process off; user root; pid pid; # nginx ignores `user` unless root starts it.
events {}
http { access_log off; include ui.conf; }
"""


def nginx():
    prefix = user_cache_path("claimboard", ensure_exists=True) / "nginx"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "sbin/nginx").exists():
            conda_install("nginx", prefix)
    return prefix / "sbin/nginx"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, port, ui = tmp_path_factory.mktemp("nginx"), free_port(), free_port()
    settings = (ROOT / "deploy/temporal-ui.conf").read_text()
    assert f"temporal-ui:{UI_PORT};" in settings
    settings = settings.replace(f"temporal-ui:{UI_PORT};", f"127.0.0.1:{ui};")
    (folder / "ui.conf").write_text(settings.replace("listen 8233", f"listen 127.0.0.1:{port}"))
    (folder / "nginx.conf").write_text(AROUND)
    (folder / "var/tmp/nginx").mkdir(parents=True)
    with (
        dev_server.for_a_moment(binary.find_or_install(), free_port(), "--ui-port", str(ui), opens=ui),
        subprocess.Popen([nginx(), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy,
    ):
        try:
            eventually(lambda: ports.is_listening(port) or proxy.poll() is not None)
            yield port
        finally:
            proxy.kill()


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
