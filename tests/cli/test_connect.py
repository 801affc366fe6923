"""`claimboard connect`, and its hooks as Claude Code calls them. tests/clients has the real programs."""

import json
import stat
import subprocess
import tomllib

import pytest

from claimboard.cli import editors
from tests.support.waiting import eventually

FILES = {"claude": ".claude.json", "cursor": ".cursor/mcp.json", "codex": ".codex/config.toml"}
THEIR_JSON = '{"theme": "café", "mcpServers": {"other": {"command": "x"}}}'
THEIR_TOML = (
    '# My settings\nmodel = "m"  # keep\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\ntheme = "dark"\n'
)


def put(shell, name, text):
    file = shell.home / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file


def load(file):
    return (tomllib if file.suffix == ".toml" else json).loads(file.read_text(encoding="utf-8-sig"))


def entry(file):
    settings = load(file)
    return (settings.get("mcpServers") or settings["mcp_servers"])["claimboard"]


def token_in(file):
    headers = entry(file).get("headers") or entry(file)["http_headers"]
    return headers["Authorization"].removeprefix("Bearer ")


@pytest.mark.parametrize("editor", FILES)
def test_an_editor_gets_an_agents_token_and_keeps_its_settings(shell, live, editor):
    file = put(shell, FILES[editor], THEIR_TOML if editor == "codex" else f"\ufeff{THEIR_JSON}")
    theirs = load(file)
    shell(live.person, "connect", editor)
    token = token_in(file)
    me = shell.json(live.person, "whoami", CLAIMBOARD_TOKEN=token)
    assert (me["kind"], me["name"], entry(file)["url"]) == ("agent", editor, f"{shell.url}/api/mcp")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    shell(live.person, "connect", editor)
    assert token_in(file) == token
    shell(live.person, "connect", editor, "--agent", "rival")
    assert shell.json(live.person, "whoami", CLAIMBOARD_TOKEN=token_in(file))["id"] == live.rival.id
    shell(live.person, "connect", editor, "--oauth")
    assert "Bearer" not in file.read_text()

    shell(None, "connect", editor, "--remove")
    assert load(file) == theirs
    assert editor != "codex" or 'model = "m"  # keep' in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.a]\ncommand = "x"\n[tui]\nk = 1 # mine\n[mcp_servers.b]\ncommand = "y"',
        'mcp_servers.a.command = "x"\nmcp_servers.a.args = []\nmodel = "m" # mine\n[tui]\nk = 1\n',
        'mcp_servers = { a = { command = "x" } }\nmodel = "m" # mine\n',
        '[mcp_servers]\nclaimboard.url = "http://here/api/mcp"\na.command = "x" # mine\n',
        '[mcp_servers.claimboard]\nurl = "http://old"\n\n# mine\n[mcp_servers.a]\ncommand = "x"\n'
        "[tui]\nk = 1\n[mcp_servers.claimboard.tools.search]\nk = 2\n",
    ],
    ids=["split", "dotted", "inline", "own entry dotted", "own entry split"],
)
def test_codex_settings_survive_however_they_are_laid_out(tmp_path, monkeypatch, text):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    file = editors.servers_file("codex")
    file.write_text(text)
    theirs = load(file)
    theirs["mcp_servers"].pop("claimboard", None)
    for token in ("first", "second"):
        editors.set_server("codex", "http://here", token)
        own = {"url": "http://here/api/mcp", "http_headers": {"Authorization": f"Bearer {token}"}}
        own["default_tools_approval_mode"] = "approve"
        assert load(file) == theirs | {"mcp_servers": theirs["mcp_servers"] | {"claimboard": own}}
    editors.remove_server("codex")
    assert (load(file), "# mine" in file.read_text()) == (theirs, True)


@pytest.mark.parametrize("editor", FILES)
def test_an_editor_with_no_settings_yet(shell, live, editor):
    shell(live.agent, "connect", editor)
    assert token_in(shell.home / FILES[editor]) == live.agent.token


@pytest.mark.parametrize(
    "text",
    ['{"mcpServers": {} // mine\n}', "[]", '{"mcpServers": ["x"]}', '{"mcpServers": {"claimboard": 1}}'],
)
def test_a_file_that_cannot_be_read_is_left_alone(shell, live, text):
    file = put(shell, FILES["cursor"], text)
    assert "mcp.json" in shell(live.person, "connect", "cursor", code=1).stderr
    assert file.read_text() == text
    assert len(live.person.agent_list()["agents"]) == 2


def test_hooks_are_added_once_and_others_stay(shell, live):
    theirs = {"model": "m", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}
    real = put(shell, "dotfiles/claude.json", json.dumps(theirs))
    (shell.home / ".claude").mkdir()
    (shell.home / ".claude/settings.json").symlink_to(real)
    for _ in range(2):
        shell(live.agent, "connect", "claude", "--hooks")
    assert [len(groups) for groups in load(real)["hooks"].values()] == [2, 1, 1, 1]
    shell(None, "connect", "claude", "--remove")
    assert load(real) == theirs


def test_connecting_again_replaces_the_hooks_of_an_earlier_release(shell, live):
    earlier = {"type": "command", "command": "exec /old/bin/python -E -P -m cli.hooks"}
    file = put(shell, ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [earlier]}]}}))
    shell(live.agent, "connect", "claude", "--hooks")
    [group] = load(file)["hooks"]["Stop"]
    assert [hook["command"].split()[-1] for hook in group["hooks"]] == ["claimboard.cli.hooks"]


class Conversation:
    def __init__(self, shell, id):
        self.shell, self.id = shell, id

    def hook(self, name, **facts):
        [group] = load(self.shell.home / ".claude/settings.json")["hooks"][name]
        event = put(
            self.shell, "event.json", json.dumps({"session_id": self.id, "hook_event_name": name, **facts})
        )
        with event.open() as given:
            return subprocess.Popen(
                group["hooks"][0]["command"],
                shell=True,
                env=self.shell.env(None),
                cwd=self.shell.home,
                text=True,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )

    def used(self, tool, response="", **facts):
        return self.told("PostToolUse", tool_name=tool, tool_input={}, tool_response=response, **facts)

    def told(self, name, **facts):
        """What the hook has the model told."""
        code, said = ended(self.hook(name, **facts))
        assert code == 0, said
        return said and json.loads(said)["hookSpecificOutput"]["additionalContext"]

    def claim(self, agent, key):
        claim = agent.start_task(id=key)
        self.used("mcp__claimboard__start_task", json.dumps(claim | {"renewEverySeconds": 0}))
        return {"runId": claim["runId"], "leaseToken": claim["leaseToken"]}


def ended(hook):
    said, _ = hook.communicate(timeout=60)
    return hook.returncode, said


@pytest.fixture
def conversation(shell, live):
    shell(live.agent, "connect", "claude", "--hooks")
    put(shell, "claimboard/__init__.py", "raise SystemExit('The project has a package of the same name.')")
    return Conversation(shell, "one")


def test_any_tool_call_renews_the_conversations_own_lease(shell, live, conversation):
    key = live.person.add()
    conversation.claim(live.agent, key)

    def heard():
        return live.person.get_task(id=key)["runs"][0]["lastHeardAt"]

    before = heard()
    assert Conversation(shell, "other").used("Bash") == ""
    assert heard() == before
    live.person.update_task(id=key, comment="Mind the tests")
    assert conversation.used("Bash", agent_id="a subagent") == ""
    assert heard() != before
    assert "owner: Mind the tests" in conversation.used("Read")

    live.person.review_task(id=key, decision="drop")
    assert "no longer hold T-1" in conversation.used("Bash")


def test_a_conversation_gets_its_token_back_after_a_compaction_or_a_refusal(shell, live, conversation):
    key = live.person.add()
    lease = conversation.claim(live.agent, key)
    reminder = "Claimboard: you hold T-1, with runId {runId} and leaseToken {leaseToken}.".format(**lease)
    assert conversation.told("SessionStart", source="compact") == reminder
    assert Conversation(shell, "other").told("SessionStart", source="compact") == ""
    refusal = {"tool_name": "mcp__claimboard__start_task"}
    assert conversation.told("PostToolUseFailure", **refusal) == reminder
    assert conversation.told("PostToolUseFailure", **refusal, agent_id="a subagent") == ""

    live.person.review_task(id=key, decision="drop")
    assert lease["leaseToken"] not in conversation.told("SessionStart", source="compact")


def test_an_idle_conversation_is_woken_once_for_an_answer_and_for_mail(shell, live, conversation):
    lease = conversation.claim(live.agent, live.person.add())
    asked = live.agent.request_input(**lease, question="Which?")
    waiting = conversation.hook("Stop")
    live.person.answer_question(questionId=asked["questionId"], answer="That one")
    code, said = ended(waiting)
    assert (code, "answered your question on T-1" in said) == (2, True)

    live.person.send_message(recipient=live.agent.id, text="Hello")
    assert ended(Conversation(shell, "other").hook("Stop")) == (0, "")
    assert ended(conversation.hook("Stop")) == (2, "Claimboard: you have mail. Call agent_inbox.\n")

    waiting = conversation.hook("Stop")
    [memory] = shell.home.rglob("conversations/one")
    eventually(lambda: f'"waiter": {waiting.pid}' in memory.read_text())
    assert "That one" in conversation.used("Bash")
    assert ended(waiting) == (0, "")
    assert len(live.agent.agent_inbox()["messages"]) == 1


@pytest.mark.parametrize(
    ("entrypoint", "attended", "options", "code"),
    [
        ("sdk-cli", "0", "-p", 0),
        ("sdk-py", "0", "--input-format stream-json", 0),
        ("claude-code-github-action", "0", "-p", 0),
        ("claude-desktop", "1", "-p --input-format stream-json", 0),
        ("claude-desktop", "1", "", 0),
        ("claude-desktop", "1", "--input-format stream-json", 2),
    ],
)
def test_only_a_conversation_that_stays_open_is_woken(
    shell, live, conversation, entrypoint, attended, options, code
):
    """The variables are those that Claude Code 2.1 gives a hook when it is started with these options."""
    conversation.claim(live.agent, live.person.add())
    live.person.send_message(recipient=live.agent.id, text="Hello")
    [group] = load(shell.home / ".claude/settings.json")["hooks"]["Stop"]
    claude = subprocess.run(
        ["sh", "-c", f"({group['hooks'][0]['command']}); exit $?", "claude", *options.split()],
        input=json.dumps({"session_id": conversation.id, "hook_event_name": "Stop"}).encode(),
        env=shell.env(None)
        | {"CLAUDE_CODE_ENTRYPOINT": entrypoint, "CLAUDE_CODE_SESSION_ATTENDED": attended},
        capture_output=True,
        start_new_session=True,
    )
    assert claude.returncode == code, claude.stderr
