"""The real MCP clients: their versions, and how to run them with no account, no model and no telemetry."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from tests.support.sandbox import CACHE, clean_environment

FOLDER = CACHE / "clients"
VERSIONS = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@openai/codex": "0.177.4",
    "@modelcontextprotocol/inspector": "2.19.0",
    "@modelcontextprotocol/conformance": "0.2.0-alpha.12",
}
GEMINI_FOLDER, GEMINI_VERSIONS = CACHE / "gemini", {"@google/gemini-cli": "0.72.0"}
# Claude Code's link in .bin is filled in by an install script, and none is run: use its platform package.
PROGRAM_FOLDERS = [FOLDER / "node_modules/@anthropic-ai/claude-code-linux-x64", FOLDER / "node_modules/.bin"]
PROGRAM_FOLDERS += [GEMINI_FOLDER / "node_modules/.bin"]
CLAUDE_SETTINGS = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
CODEX_SETTINGS = """
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
"""


class Desk:
    """A scratch HOME in which `claude`, `codex`, `gemini`, `mcp-inspector` and `conformance` are on the PATH."""

    def __init__(self, home):
        self.home = home
        self.env = clean_environment(home) | CLAUDE_SETTINGS
        self.env["PATH"] = ":".join([*map(str, PROGRAM_FOLDERS), self.env["PATH"]])
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(CODEX_SETTINGS)

    def run(self, *command, stdin="", check=True):
        """Run a client to its end, and return its standard output."""
        done = subprocess.run(
            command, cwd=self.home, env=self.env, input=stdin, capture_output=True, text=True
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def codex(self):
        """A Codex conversation, with the MCP servers that `codex mcp add` has stored."""
        pipe = subprocess.PIPE
        command = ["codex", "app-server"]
        with subprocess.Popen(
            command, cwd=self.home, env=self.env, stdin=pipe, stdout=pipe, text=True
        ) as process:
            try:
                yield Codex(process)
            finally:
                process.terminate()


class Codex:
    """Drives Codex's app-server, which makes tool calls by the same path as a model's."""

    def __init__(self, process):
        self._process = process
        self._ids = count(1)
        self.request("initialize", clientInfo={"name": "claimboard-tests", "version": "1"})
        self._send({"method": "initialized"})
        self._thread = self.request("thread/start")["thread"]["id"]

    def _send(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def request(self, method, **params):
        self._send({"id": next(self._ids), "method": method, "params": params})
        answer = next(message for message in map(json.loads, self._process.stdout) if "method" not in message)
        assert "result" in answer, answer
        return answer["result"]

    def tools(self, server):
        [status] = self.request("mcpServerStatus/list", threadId=self._thread, serverName=server)["data"]
        return status["tools"]

    def call(self, server, tool, /, **arguments):
        """The whole MCP result: `content`, `structuredContent`, `isError`."""
        return self.request(
            "mcpServer/tool/call", threadId=self._thread, server=server, tool=tool, arguments=arguments
        )
