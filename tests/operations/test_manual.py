"""The manual and the deployment files say nothing that the code has stopped doing."""

import re

import pytest
import yaml
from dotenv import dotenv_values
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from claimboard.board.basics.settings import Settings
from tests.support import ROOT


def test_every_setting_is_described_with_its_default():
    manual = (ROOT / "docs/settings.md").read_text()
    rows = dict(re.findall(r"^\| `CLAIMBOARD_(\w+)` \| (.+?) \|", manual, re.M))
    assert {name.lower() for name in rows} == Settings.model_fields.keys()
    for name, field in Settings.model_fields.items():
        if not field.default_factory and field.default not in (None, ""):
            assert rows[name.upper()] == f"`{str(field.default).lower()}`", name


def test_the_test_behind_each_guarantee_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    tests = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py"))
    written = set(re.findall(r"def (test_\w+)", tests))
    assert named
    assert named - written == set()


def test_each_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def test_the_compose_file_is_pinned_private_and_has_no_default_password():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    images = [service["image"] for service in services.values() if "build" not in service]
    for image in images + re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.M):
        assert re.search(r":\d+\.\d+", image), image
    for name, service in services.items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ())), name
        assert "healthcheck" in service or service["restart"].startswith("on-failure"), name
        for variable, value in service.get("environment", {}).items():
            if re.search("PASSWORD|PWD", variable):
                assert value.startswith("${POSTGRES_PASSWORD:?"), name


def test_under_compose_a_users_env_file_overrides_every_setting():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for service in services["api"], services["worker"]:
        assert [file["path"] for file in service["env_file"]] == ["deploy/compose.env", ".env"]
        assert list(service["environment"]) == ["PGPASSWORD"]  # These would override both files.
    settings = {f"CLAIMBOARD_{name.upper()}" for name in Settings.model_fields}
    assert dotenv_values(ROOT / "deploy/compose.env").keys() - settings == {"FORWARDED_ALLOW_IPS"}


@pytest.mark.parametrize(("peer", "visitor"), [("172.18.0.1", "192.168.1.7"), ("192.0.2.9", "192.0.2.9")])
def test_under_compose_only_a_proxy_on_the_host_says_who_the_visitor_is(peer, visitor):
    async def app(scope, receive, send):
        await PlainTextResponse(scope["client"][0])(scope, receive, send)

    trusted = dotenv_values(ROOT / "deploy/compose.env")["FORWARDED_ALLOW_IPS"]
    in_process = TestClient(ProxyHeadersMiddleware(app, trusted), client=(peer, 1))
    assert in_process.get("/", headers={"X-Forwarded-For": "192.0.2.1, 192.168.1.7"}).text == visitor
