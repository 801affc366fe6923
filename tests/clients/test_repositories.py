"""The real programs in working trees, from `claimboard init` to their changes on base."""

import json
import re
import threading

from tests.clients.stand_in import StandIn
from tests.support.repositories import Repository, commit, git, write
from tests.support.shell import Shell
from tests.support.waiting import eventually
from tests.support.watching import answer

VERIFY = 'build && python3 -B -m unittest -v && echo "Verified (all $(expr 6 \\* 7))"'
# Like real tools, it is found only on the person's PATH, writes to their cache, and listens.
BUILD = """#!/bin/sh
touch ~/.cache/built && python3 -c "import socket; socket.create_server(('127.0.0.1', 0))"
"""
PRICES = "TAX = 0\n\n\ndef total(prices):\n    return sum(prices)\n\n\nDISCOUNT = 0\n"
TEST = """import unittest, prices

class Test(unittest.TestCase):
    def test_{0}(self):
        self.assertEqual(prices.{0}, 10)
"""
PATCH = """apply_patch <<'END'
*** Begin Patch
*** Update File: prices.py
@@
-DISCOUNT = 0
+DISCOUNT = 10
*** Add File: test_discount.py
{added}*** End Patch
END"""


def test_claude_code_and_codex_edit_side_by_side_run_verify_and_land(desk, server, live):
    shop = Repository(desk.home / "shop", {"prices.py": PRICES}, remote=True)
    commit(shop.root, {"claimboard.toml": None})
    git(shop.root, "push", "--quiet", "origin", "main")
    # Codex may write anywhere in /tmp, where this home is and a real one is not.
    confined = "sandbox_workspace_write.exclude_slash_tmp = true\n"
    settings = (desk.home / ".codex/config.toml").read_text() + confined
    write(desk.home, {"bin/build": BUILD, ".cache/built": "", ".codex/config.toml": settings})
    (desk.home / "bin/build").chmod(0o755)
    desk.env["PATH"] += f":{desk.home}/bin"
    both_have_edited = threading.Barrier(2, timeout=120)

    def verify(model, tool, argument):
        both_have_edited.wait()
        told = re.search(r"which you may run: (.*?)\\n", model.heard())[1]
        return tool, {argument: json.loads(f'"{told}"')}

    claude = StandIn(
        desk,
        ("Read", {"file_path": "prices.py"}),
        ("Edit", {"file_path": "prices.py", "old_string": "TAX = 0", "new_string": "TAX = 10"}),
        ("Write", {"file_path": "test_tax.py", "content": TEST.format("TAX")}),
        ("Write", {"file_path": str(desk.home / "outside"), "content": "No"}),
        lambda: verify(claude, "Bash", "command"),
        lambda: ("mcp__claimboard__complete_task", claude.lease() | {"outcome": "Taxed"}),
        "Done",
        programs=["claude"],
    )
    added = "".join(f"+{line}\n" for line in TEST.format("DISCOUNT").splitlines())
    codex = StandIn(
        desk,
        ("exec_command", {"cmd": PATCH.format(added=added)}),
        ("exec_command", {"cmd": f"touch {desk.home}/outside"}),
        lambda: verify(codex, "exec_command", "cmd"),
        lambda: ("mcp__claimboard_turn__complete_task", codex.lease() | {"outcome": "Discounted"}),
        "Done",
        programs=["codex"],
    )
    with claude, codex, Shell(desk.home, server.url, desk.env) as shell:
        shell.run(live.person, "init", "--verify", VERIFY, "--review", "none", "--yes", cwd=shop.root)
        keys, runners = [], []
        for preset in ("claude", "codex"):
            keys.append(live.person.add(f"For {preset}", project="checkout", labels=[preset]))
            flags = "--tasks", "--label", preset, "--preset", preset
            runners.append(shell.start(None, "agent", *flags, cwd=shop.root))
        answer(live.person, "Refuse")
        eventually(lambda: {*map(live.person.status, keys)} <= {"done", "review"}, timeout=180, every=0.2)
    logs = "".join(runner.log.read_text() for runner in runners)
    assert [live.person.status(key) for key in keys] == ["done", "done"], logs
    for model, own, other in ((claude, "TAX", "DISCOUNT"), (codex, "DISCOUNT", "TAX")):
        heard = model.heard()
        assert ("Verified (all 42)" in heard, f"test_{own} (" in heard, f"test_{other} (" in heard) == (
            True,
            True,
            False,
        )
    assert "1800000" in claude.heard(), "A command may take as long as verify may"
    assert shop.read("prices.py") + "\n" == PRICES.replace("= 0", "= 10")
    assert shop.files() == ["claimboard.toml", "prices.py", "test_discount.py", "test_tax.py"]
    assert (git(shop.root, "status", "--short"), (desk.home / "outside").exists()) == ("", False)
