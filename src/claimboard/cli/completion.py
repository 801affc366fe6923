"""Installing Click's script for completion by the Tab key."""

import os
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from claimboard.cli.output import note, say

# For each shell, under the home folder: the script, the file that the shell starts from, and its line there.
PLACES = {
    "bash": (".bash_completions/claimboard.sh", ".bashrc", "source '{script}'"),
    "zsh": (".zfunc/_claimboard", ".zshrc", "fpath+=~/.zfunc; autoload -Uz compinit; compinit"),
    "fish": (".config/fish/completions/claimboard.fish", "", ""),
}


def _shell() -> str:
    if (shell := Path(os.environ.get("SHELL", "")).name) not in PLACES:
        raise click.UsageError("Completion is for bash, zsh and fish. Set SHELL to yours.")
    return shell


def _script(program: click.Command) -> str:
    completion = get_completion_class(_shell())
    assert completion
    return completion(program, {}, "claimboard", "_CLAIMBOARD_COMPLETE").source()


def show(program: click.Command) -> None:
    say(_script(program))


def install(program: click.Command) -> None:
    name, start_up, line = PLACES[_shell()]
    script = Path.home() / name
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(_script(program))
    if start_up:
        with (Path.home() / start_up).open("a+", errors="replace") as file:
            file.seek(0)
            if (line := line.format(script=script)) not in file.read():
                file.write(f"\n{line}\n")
    note(f"Wrote {script}. It takes effect in the next terminal.")
