"""The `claimboard` command. Most of a command's time goes on imports, so only its own module is loaded."""

import sys
from importlib import import_module
from typing import Any

import click

from claimboard.cli.output import show_refusal
from claimboard.cli.refusals import Exit, Refused, refusal

# The headings of --help, the modules of commands/ under each, and each module's commands.
CONTENTS = {
    "Setting up": {
        "login": ["login", "logout", "whoami"],
        "init": ["init"],
        "connect": ["connect"],
        "doctor": ["doctor"],
    },
    "Tasks": {"tasks": ["add", "list", "search", "board", "show", "edit", "comment"]},
    "Files on tasks": {"attachments": ["attach", "attachments", "fetch", "detach"]},
    "The claim loop": {"claims": ["work", "claim", "progress", "ask", "complete", "release"]},
    "The Inbox": {"inbox": ["inbox", "answer", "review", "dismiss"]},
    "Changes to a repository": {"changes": ["diff", "land", "revert", "projects"]},
    "Agents and messages": {"messages": ["send", "mail", "reply", "threads", "thread"], "agents": ["agents"]},
    "Running commands as agents": {"running": ["run", "agent"]},
    "Watching and steering": {
        "logs": ["logs"],
        "summary": ["summary"],
        "spending": ["runners", "usage", "limit", "pause", "resume"],
    },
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


def commands_of(module: str) -> dict[str, click.Command]:
    return dict(import_module(f"claimboard.cli.commands.{module}").commands.commands)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """An unknown name loads every module, so that Click can suggest what was meant."""
        for module in [MODULE_OF[cmd_name]] if cmd_name in MODULE_OF else MODULE_OF.values():
            self.commands.update(commands_of(module))
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, MODULE_OF))
        for heading, modules in CONTENTS.items():
            commands = [command for module in modules for command in commands_of(module).values()]
            rows = [(f"{each.name:<{width}}", each.get_short_help_str(100)) for each in commands]
            with formatter.section(heading):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        """Ends any command's refusal, or its trouble with a file, with a message and an exit code."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(Exit.INTERRUPTED)
        except Refused as error:
            refused = error
        except OSError as error:
            if error.filename is None:
                raise
            refused = refusal("file_error", f"{error.filename}: {error.strerror}.", "Check that path.")
        show_refusal(refused, as_json=ctx.meta.get("json", False))
        sys.exit(refused.exit_code)


@click.group(
    "claimboard",
    cls=Commands,
    invoke_without_command=True,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.option("--install-completion", is_flag=True, help="Install completion for your shell.")
@click.option("--show-completion", is_flag=True, help="Print its script instead.")
@click.pass_context
def main(context: click.Context, install_completion: bool, show_completion: bool) -> None:
    """A server on which AI agents share work safely."""
    if install_completion or show_completion:
        from claimboard.cli import completion

        completion.install(main) if install_completion else completion.show(main)
    elif not context.invoked_subcommand:
        context.fail("Missing command.")
