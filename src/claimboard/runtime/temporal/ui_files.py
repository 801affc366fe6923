"""The files of Temporal's UI. They are inside the `temporal` program, and are copied once from an empty server."""

import re
import tempfile
from pathlib import Path
from urllib.parse import urljoin

import httpx2
from filelock import FileLock
from platformdirs import user_cache_path

from claimboard.runtime.temporal import dev_server, ports

PAGE = "index.html"
SETTINGS = "api/v1/settings"
# A path in quotes or in url(), as the page, its scripts and its styles name each other.
LINK = re.compile(r"""["'`(](\.{0,2}/[\w./@-]+\.\w+)["'`)?#]""")


def folder(program: Path) -> Path:
    target = user_cache_path("claimboard", ensure_exists=True) / f"ui-{dev_server.name_of(program)}"
    with FileLock(f"{target}.lock"):
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                draft, port = Path(scratch) / "ui", ports.any_free()
                with dev_server.for_a_moment(program, ports.any_free(), "--ui-port", str(port), opens=port):
                    _copy(f"http://{ports.LOOPBACK}:{port}", draft)
                draft.rename(target)
    return target


def _copy(site: str, target: Path) -> None:
    wanted = ["/", f"/{SETTINGS}", "/_app/version.json"]
    with httpx2.Client(base_url=site, trust_env=False, timeout=60) as client:
        for path in wanted:  # It grows meanwhile.
            answer = client.get(path)
            kind = answer.headers.get("Content-Type", "")
            if path != "/" and (
                answer.is_error or "html" in kind
            ):  # What it lacks, it answers with the page.
                continue
            file = target / (path.lstrip("/") or PAGE)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(answer.content)
            if kind.startswith("text/"):
                wanted += {urljoin(path, link) for link in LINK.findall(answer.text)}.difference(wanted)
