"""The scenarios of the MCP conformance suite that apply to any server. The rest need tools made for them."""

import http.client
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SCENARIOS = [
    ("server-initialize", "2025-06-18"),
    ("server-initialize", "2025-11-25"),
    ("ping", "2025-11-25"),
    ("server-stateless", "2026-07-28"),
    ("tools-list", "2025-11-25"),
    ("tools-list", "2026-07-28"),
    ("dns-rebinding-protection", "2025-11-25"),
    ("dns-rebinding-protection", "2026-07-28"),
    ("caching", "2026-07-28"),
    ("http-header-validation", "2026-07-28"),
]
# Checks of what the server does not declare (prompts, resources), or that need a tool made for the suite.
NOT_APPLICABLE = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}


@pytest.fixture
def signed_in_url(server, live):
    """The suite sends no token, so this proxy adds one. All else passes unchanged, Host and Origin too."""

    class AddToken(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = dict(self.headers) | {"Authorization": f"Bearer {live.agent.token}"}
            with closing(http.client.HTTPConnection("127.0.0.1", server.settings.port)) as upstream:
                upstream.request(self.command, self.path, body, headers)
                response = upstream.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.read())

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), AddToken) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}/api/mcp"
        proxy.shutdown()


@pytest.mark.parametrize(("scenario", "revision"), SCENARIOS)
def test_conformance(desk, signed_in_url, scenario, revision):
    which = ["--scenario", scenario, "--spec-version", revision]
    desk.run("conformance", "server", "--url", signed_in_url, *which, "--output-dir", "results", check=False)
    [report] = desk.home.glob("results/*/checks.json")
    checks = [check for check in json.loads(report.read_text()) if check["id"] not in NOT_APPLICABLE]
    faults = {c["id"]: c.get("errorMessage") for c in checks if c["status"] in ("FAILURE", "WARNING")}
    assert not faults, json.dumps(faults, indent=1)
    assert any(check["status"] == "SUCCESS" for check in checks)
