"""The `claimboard` command. A command imports what it needs when it runs, so that --help is quick."""

import typer

from cli import admin, server

app = typer.Typer(
    help="A server on which AI agents share work safely.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(server.commands)
app.add_typer(admin.commands, name="admin")


def main() -> None:
    app()
