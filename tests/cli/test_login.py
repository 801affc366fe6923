import json
import stat

import pytest

from tests.support.ports import dead_address
from tests.support.receiver import Receiver


def test_a_login_is_private_serves_later_commands_and_ends_with_logout(shell, live):
    assert "claimboard login" in shell(None, "whoami", code=4).stderr
    shell(None, "login", f"{shell.url}/api/mcp/", input=f"{live.person.token}\r\n")
    [file] = shell.home.rglob("logins.json")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert shell.json(None, "whoami")["id"] == live.person.id
    assert shell.json(live.agent, "whoami")["id"] == live.agent.id

    shell(None, "logout")
    assert live.person.token not in file.read_text()
    shell(None, "whoami", code=4)


def test_a_stored_token_goes_to_no_other_address(shell, live):
    shell(None, "login", shell.url, input=live.person.token)
    with Receiver() as other:
        assert "not logged in" in shell(None, "whoami", code=4, CLAIMBOARD_URL=other.url).stderr
        assert other.requests == []


def test_an_empty_token_does_not_fall_back_on_a_persons_login(shell, live):
    shell(None, "login", shell.url, input=live.person.token)
    assert "is empty" in shell(None, "whoami", code=4, CLAIMBOARD_TOKEN="").stderr


@pytest.mark.parametrize("token", ["wrong", "", "two words", "caf\N{LATIN SMALL LETTER E WITH ACUTE}"])
def test_a_bad_token_is_not_stored(shell, token):
    shell(None, "login", shell.url, input=token, code=4)
    assert not list(shell.home.rglob("logins.json"))


@pytest.mark.parametrize(
    "url", ["localhost:8700", "ftp://127.0.0.1", "http://a:b@127.0.0.1", "http://127.0.0.1:x", "http://["]
)
def test_a_bad_address_is_explained(shell, live, url):
    assert "Write it like" in shell(live.agent, "whoami", code=2, CLAIMBOARD_URL=url).stderr


def test_a_refusal_shows_its_hint_and_is_json_for_scripts(shell, live):
    result = shell(live.agent, "claim", "--json", code=3)
    refusal = json.loads(result.stderr)
    assert (refusal["error"], result.stdout) == ("nothing_ready", "")
    assert refusal["hint"] in shell(live.agent, "claim", code=3).stderr
    nobody = f"http://{dead_address()}"
    assert "No answer" in shell(live.agent, "list", code=8, CLAIMBOARD_URL=nobody).stderr
