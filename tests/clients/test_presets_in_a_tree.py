import pytest

from tests.clients.stand_in import StandIn
from tests.support.repositories import Repository
from tests.support.shell import Shell
from tests.support.watching import answer

VERIFY = "touch ran.txt && python3 -c \"print(open('new.txt').read())\""


@pytest.mark.parametrize("preset", ["claude", "codex"])
def test_a_preset_edits_its_tree_and_runs_verify_with_no_further_flag(desk, server, live, preset):
    shop = Repository(desk.home / "shop", verify=VERIFY)
    key, outside = live.person.add(project="shop"), desk.home / "outside"
    steps = {
        "claude": [
            ("Write", {"file_path": "new.txt", "content": "New"}),
            ("Write", {"file_path": str(outside), "content": "New"}),
            *(("Bash", {"command": line}) for line in ("rm README.md", VERIFY, f"touch {outside}")),
        ],
        "codex": [("exec_command", {"cmd": line}) for line in ("echo New > new.txt; rm README.md", VERIFY)],
    }
    with StandIn(desk, *steps[preset], "Done") as model, Shell(desk.home, server.url, desk.env) as shell:
        runner = shell.start(live.agent, "run", "--preset", preset, cwd=shop.root)
        for _ in range(2 if preset == "claude" else 0):
            assert str(outside) in answer(live.person, "Refuse")
        assert runner.wait(60) == 0
    printed = runner.log.read_text()
    assert shop.files(f"claimboard/{key}-1") == ["claimboard.toml", "new.txt", "ran.txt"], printed
    assert "working tree of your own" in model.heard()
    assert not outside.exists()
