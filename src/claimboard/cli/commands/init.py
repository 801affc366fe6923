"""`claimboard init`: setting a repository up for agents."""

from pathlib import Path
from typing import Any

import click

from claimboard.cli import presence, session
from claimboard.cli.refusals import refusal

commands = click.Group()


@commands.command()
@click.option("--verify", metavar="COMMAND", help="Exits with 0 if a change is good. Or none.")
@click.option("--setup", metavar="COMMAND", help="Prepares a fresh working tree. Or none.")
@click.option("--copy", metavar="PATH", multiple=True, help="An ignored file that each tree gets. Repeat it.")
@click.option(
    "--review", metavar="PATTERN", multiple=True, help="Paths that a person reviews. Or all, or none."
)
@click.option("--remote", metavar="NAME", help="Where work is pushed and landed. Or none.")
@click.option("--base", metavar="BRANCH", show_default="the main branch", help="Where changes land.")
@click.option("--project", "-p", show_default="the folder's name")
@click.option("--agent", metavar="NAME", help="Who runners here act as. Added if missing.")
@click.option("--daily-limit", metavar="USD", help="What agents may spend here in a day. Or none.")
@click.option("--try/--no-try", "tries", default=True, help="Try setup and verify in a fresh tree.")
@click.option(
    "--commit/--no-commit", "commits", default=None, help="Commit claimboard.toml to base, and push it."
)
@click.option("--yes", "-y", is_flag=True, help="Take the suggestion wherever no flag gives the answer.")
def init(
    agent: str | None, tries: bool, commits: bool | None, yes: bool, daily_limit: str | None, **keys: Any
) -> None:
    """Set this repository up, so that agents' changes are verified and landed."""
    from claimboard.cli.onboarding import reaching
    from claimboard.cli.onboarding.interview import Flags, Interview
    from claimboard.cli.onboarding.questions import Questions
    from claimboard.cli.repository.config import root_of

    reaching.git_version()
    if not (root := root_of(Path.cwd())):
        raise refusal(
            "invalid_argument", "This folder is in no git repository.", "Go to one, or run `git init`."
        )
    with session.connect() as client:
        if client.call("whoami")["kind"] != "person":
            raise refusal(
                "forbidden", "Only a person names a project's runners.", "Log in with a person's token."
            )
        if isinstance(client, presence.Unattended):
            raise presence.needs_a_person("create_agent")
        with reaching.explaining("The repository is not set up.", "Mend what git says, and run this again."):
            Interview(
                client, root, Flags(session.given(**keys), agent, tries, commits, daily_limit), Questions(yes)
            ).hold()
