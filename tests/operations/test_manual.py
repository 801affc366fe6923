"""The manual and the deployment files say nothing that the code has stopped doing."""

import re

import yaml

from board.settings import Settings
from tests.support.cluster import ROOT


def test_every_setting_is_described_with_its_default():
    rows = dict(
        re.findall(r"^\| `CLAIMBOARD_(\w+)` \| (.+?) \|", (ROOT / "docs/settings.md").read_text(), re.M)
    )
    assert {name.lower() for name in rows} == Settings.model_fields.keys()
    for name, field in Settings.model_fields.items():
        if not field.default_factory and field.default not in (None, ""):
            assert rows[name.upper()] == f"`{str(field.default).lower()}`", name


def test_the_test_behind_each_guarantee_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    written = {
        name
        for file in ROOT.glob("tests/**/test_*.py")
        for name in re.findall(r"def (test_\w+)", file.read_text())
    }
    assert named
    assert named - written == set()


def test_the_compose_file_is_pinned_private_and_has_no_default_password():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    images = [service["image"] for service in services.values() if "build" not in service]
    for image in images + re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.M):
        assert re.search(r":\d+\.\d+", image), image
    for name, service in services.items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ())), name
        assert "healthcheck" in service or service["restart"].startswith("on-failure"), name
        for variable, value in service["environment"].items():
            if re.search("PASSWORD|PWD", variable):
                assert value.startswith("${POSTGRES_PASSWORD:?"), name
            if variable.startswith("CLAIMBOARD_"):
                assert variable.removeprefix("CLAIMBOARD_").lower() in Settings.model_fields
