"""The `claimboard` command. Most of a command's time goes on imports, so only its own module is loaded."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from cli.output import show_refusal
from cli.refusals import Refused, refusal

# The headings of --help, the modules of commands/ under each, and each module's commands.
CONTENTS = {
    "Setting up": {"login": ["login", "logout", "whoami"], "connect": ["connect"], "doctor": ["doctor"]},
    "Tasks": {"tasks": ["add", "list", "search", "board", "show", "edit", "comment"]},
    "The claim loop": {"claims": ["work", "claim", "progress", "ask", "complete", "release"]},
    "The Inbox": {"inbox": ["inbox", "answer", "review", "dismiss"]},
    "Agents and messages": {"messages": ["send", "mail", "reply", "threads", "thread"], "agents": ["agents"]},
    "Running commands as agents": {"running": ["run", "agent"]},
    "Anything else": {"raw": ["call", "watch"]},
    "The server and its data": {
        "transfer": ["import", "export"],
        "server": ["serve", "worker"],
        "demo": ["demo"],
        "admin": ["admin"],
    },
}
MODULE_OF = {
    name: module for modules in CONTENTS.values() for module, names in modules.items() for name in names
}


def commands_of(module: str) -> dict[str, Any]:
    plain = typer.Typer(rich_markup_mode=None)
    plain.add_typer(import_module(f"cli.commands.{module}").commands)
    return dict(get_group(plain).commands)


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(MODULE_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """An unknown name loads every module, so that Typer can suggest what was meant."""
        if cmd_name not in self.commands:
            for module in [MODULE_OF[cmd_name]] if cmd_name in MODULE_OF else set(MODULE_OF.values()):
                self.commands.update(commands_of(module))
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, MODULE_OF))
        for heading, modules in CONTENTS.items():
            commands = [self.get_command(ctx, name) for names in modules.values() for name in names]
            with formatter.section(heading):
                formatter.write_dl(
                    [(each.name.ljust(width), each.get_short_help_str(100)) for each in commands]
                )

    def invoke(self, ctx: Any) -> Any:
        """Ends any command's refusal, or its trouble with a file, with a message and an exit code."""
        try:
            return super().invoke(ctx)
        except Refused as error:
            refused = error
        except OSError as error:
            if error.filename is None:
                raise
            refused = refusal("file_error", f"{error.filename}: {error.strerror}.", "Check that path.")
        show_refusal(refused, as_json=ctx.meta.get("json", False))
        raise typer.Exit(refused.exit_code)


app = typer.Typer(
    cls=Commands,
    callback=lambda: None,  # Without one, Typer makes no group of an app that has no commands yet.
    help="A server on which AI agents share work safely.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing Rich would take longer than all the rest of --help.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def main() -> None:
    app()
