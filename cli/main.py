"""The `claimboard` command. A command imports what it needs when it runs, so that --help is quick."""

from typing import Any

import typer
from typer.core import TyperGroup

from cli import (
    accounts,
    admin,
    backups,
    claims,
    demo,
    inbox,
    login,
    messages,
    raw,
    running,
    server,
    setup,
    tasks,
    transfer,
)
from cli.output import show_refusal
from cli.refusals import Refused, refusal

# The headings of --help, by the module that holds the command. Other modules' commands come last.
HEADINGS = {
    "login": "Setting up",
    "setup": "Setting up",
    "tasks": "Tasks",
    "claims": "The claim loop",
    "inbox": "The Inbox",
    "messages": "Agents and messages",
    "running": "Running commands as agents",
    "raw": "Anything else",
}


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in HEADINGS.values()}
        for name, command in self.commands.items():
            module = getattr(command.callback, "__module__", "").removeprefix("cli.")
            row = name.ljust(max(map(len, self.commands))), command.get_short_help_str(100)
            sections.setdefault(HEADINGS.get(module, "The server and its data"), []).append(row)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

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
    help="A server on which AI agents share work safely.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing Rich would take longer than all the rest of --help.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.add_typer(login.commands)
app.add_typer(setup.commands)
app.add_typer(tasks.commands)
app.add_typer(claims.commands)
app.add_typer(inbox.commands)
app.add_typer(messages.commands)
app.add_typer(running.commands)
app.add_typer(raw.commands)
app.add_typer(transfer.commands)
app.add_typer(server.commands)
app.add_typer(demo.commands)
admin.commands.add_typer(backups.commands)
admin.commands.add_typer(accounts.commands)
app.add_typer(admin.commands, name="admin")


def main() -> None:
    app()
