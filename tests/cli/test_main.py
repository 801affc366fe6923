"""The program as a whole: its list of commands, its help, and what it loads."""

import pkgutil
import re
from pathlib import Path

import pytest

from cli import commands
from cli.main import MODULE_OF, commands_of
from cli.refusals import Exit

SLOW = {"rich", "httpx2", "board", "fastapi", "temporalio", "sqlalchemy", "tomlkit"}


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
    assert imports(shell, live.agent, *arguments) & {"typer", *SLOW} == {"typer"}


def test_the_shell_completes_commands(shell):
    asking = {"_CLAIMBOARD_COMPLETE": "complete_bash", "COMP_WORDS": "claimboard re", "COMP_CWORD": "1"}
    assert {"release", "reply", "review"} <= set(shell.run(None, **asking).split())


def test_the_manual_has_every_exit_code_and_command():
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    assert [code for code in Exit if f"| {code.value} |" not in manual] == []
    assert [name for name in MODULE_OF if not re.search(rf"`{name}[ `]", manual)] == []
