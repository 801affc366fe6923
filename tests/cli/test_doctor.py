import asyncio
import json
import subprocess
import sys

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from claimboard.board.basics.settings import Settings
from claimboard.runtime.diagnosis import try_mail
from tests.support.ports import dead_address, free_port
from tests.support.receiver import Receiver
from tests.support.server import Server
from tests.support.waiting import eventually


def findings(shell, member, code, **env):
    return {each["part"]: each for each in shell.json(member, "doctor", code=code, **env)["findings"]}


def states(found):
    assert all(each["mend"] for each in found.values() if each["state"] != "ok")
    return {part: each["state"] for part, each in found.items()}


def test_a_sound_server_with_no_mail_and_no_password(shell, live, server):
    def worker_polls():
        answer = server.http.get("/api/v1/diagnosis", headers={"Authorization": f"Bearer {live.agent.token}"})
        return all(each["state"] != "failed" for each in answer.json()["findings"])

    eventually(worker_polls)
    assert states(findings(shell, live.agent, 0)) == {
        **dict.fromkeys(("server", "database", "oauth", "token", "temporal", "worker"), "ok"),
        **dict.fromkeys(("mail", "sign-in"), "warning"),
    }
    assert "claimboard admin link" in shell(live.person, "doctor").stdout
    assert server.http.get("/api/v1/diagnosis").status_code == 401
    assert states(findings(shell, None, 1, CLAIMBOARD_URL=server.url))["token"] == "failed"


def test_no_server_and_no_database(shell):
    [only] = findings(shell, None, 1, CLAIMBOARD_URL=f"http://{dead_address()}").values()
    assert "claimboard serve" in only["mend"]
    with Receiver() as site:
        site.serve("/healthz", body=b"{}")
        away = {"error": "unavailable", "message": "Away.", "hint": "Wait."}
        site.serve("/readyz", 503, body=json.dumps(away).encode())
        found = findings(shell, None, 1, CLAIMBOARD_URL=site.url)
    assert states(found) == {"server": "ok", "database": "failed"}


def test_no_worker_and_then_no_temporal(shell, tmp_path):
    smtp = Controller(Sink(), hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    settings = {"smtp_url": f"smtp://127.0.0.1:{smtp.port}", "public_url": "https://board.example.com"}
    with Server(tmp_path / "server", "--no-worker", **settings) as server:
        shell.url, person = server.url, server.workspace().person
        smtp.start()
        try:
            found = eventually(lambda: "worker" in (now := findings(shell, person, 1)) and now)
        finally:
            smtp.stop()
        assert [states(found)[part] for part in ("worker", "mail", "oauth")] == ["failed", "ok", "warning"]
        assert "claimboard worker" in found["worker"]["mend"]

        temporal = server.child("start-dev")
        temporal.suspend()
        try:
            assert states(findings(shell, person, 1))["temporal"] == "failed"
        finally:
            temporal.resume()


def test_the_api_starts_without_temporals_sdk():
    modules = ", ".join(f"claimboard.{name}" for name in ("api.app", "runtime.diagnosis", "runtime.serve"))
    code = f"import sys, {modules}; print('temporalio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_mail_server_that_is_down():
    finding = asyncio.run(try_mail(Settings(smtp_url=f"smtp://me:secret@{dead_address()}")))
    assert (finding.state, "secret" in repr(finding)) == ("failed", False)


def test_a_server_without_https_is_warned_of_and_has_not_failed(shell, tmp_path):
    with Server(tmp_path / "server", "--no-worker", public_url="http://board.test") as server:
        found = findings(shell, None, 1, CLAIMBOARD_URL=server.url)["oauth"]
    assert (found["state"], "needs HTTPS" in found["mend"]) == ("warning", True)
