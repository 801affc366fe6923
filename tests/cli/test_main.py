"""The program as a whole: its list of commands, its help, and what it loads."""

import pkgutil
import re
from pathlib import Path

import pytest

from claimboard.cli import commands
from claimboard.cli.main import MODULE_OF, commands_of
from claimboard.cli.refusals import Exit

SLOW = {"rich", "pydantic", "httpx2", "claimboard.board", "fastapi", "temporalio", "sqlalchemy", "tomlkit"}


def imports(shell, member, *arguments):
    printed = shell.run(member, *arguments, PYTHONPROFILEIMPORTTIME="1")
    return set(re.findall(r"^import time:.*\| +(\S+)$", printed, re.MULTILINE))


def test_every_command_is_listed_under_its_module():
    modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert {name: module for module in modules for name in commands_of(module)} == MODULE_OF


def test_help_has_headings_and_a_typo_gets_a_suggestion(shell):
    assert re.search(r"The claim loop:\n +work +Show what you hold", shell(None, "--help").stdout)
    assert "Did you mean 'list'" in shell(None, "lst", code=2).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["run", "--if-ready", "true"]])
def test_nothing_slow_is_imported(shell, live, arguments):
    assert imports(shell, live.agent, *arguments) & {"click", *SLOW} == {"click"}


def test_completion_is_installed_once_and_bash_completes_commands(shell):
    (start_up := shell.home / ".bashrc").write_text("alias mine=true")
    for _ in range(2):
        shell(None, "--install-completion", SHELL="/bin/bash")
    assert re.fullmatch("alias mine=true\nsource .*\n", start_up.read_text())
    press_tab = (
        "COMP_WORDS=(claimboard re) COMP_CWORD=1; _claimboard_completion claimboard; echo ${COMPREPLY[*]}"
    )
    offered = shell.run(None, "-c", f". ~/.bashrc; {press_tab}", program="bash")
    assert offered.split() == [name for name in MODULE_OF if name.startswith("re")]


def test_completion_for_other_shells(shell):
    for name in ("zsh", "fish"):
        shell(None, "--install-completion", SHELL=name)
        [script] = shell.home.glob(".zfunc/*" if name == "zsh" else ".config/fish/completions/*")
        assert f"{name}_complete" in script.read_text()
        assert script.read_text() in shell(None, "--show-completion", SHELL=name).stdout
    assert "Set SHELL" in shell(None, "--install-completion", code=2, SHELL="/bin/csh").stderr


def test_the_manual_has_every_exit_code_and_command():
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    assert [code for code in Exit if f"| {code.value} |" not in manual] == []
    assert [name for name in MODULE_OF if not re.search(rf"`{name}[ `]", manual)] == []
