"""Connecting an editor."""

import click

from claimboard.cli import editors, lookups, session
from claimboard.cli.client import Client
from claimboard.cli.output import note
from claimboard.cli.refusals import Refused

commands = click.Group()

SIGN_IN = {
    "claude": "run `claude mcp login claimboard`",
    "codex": "run `codex mcp login claimboard`",
    "cursor": "choose claimboard in Cursor's MCP settings",
}


@commands.command()
@click.argument("editor", type=click.Choice(list(SIGN_IN)))
@click.option("--agent", metavar="NAME", show_default="its name", help="Who it acts as. Added if missing.")
@click.option("--hooks", is_flag=True, help="For Claude Code: renew leases, and wake on mail or an answer.")
@click.option("--oauth", is_flag=True, help="Store no token. The editor signs in.")
@click.option("--remove", is_flag=True, help="Take the server and the hooks out again.")
def connect(editor: str, agent: str | None, hooks: bool, oauth: bool, remove: bool) -> None:
    """Set Claude Code, Codex or Cursor up to use this server."""
    if hooks and editor != "claude":
        raise click.UsageError("Only Claude Code has these hooks.")
    if oauth and (hooks or agent):
        raise click.UsageError("--hooks and --agent need a token, so they do not go with --oauth.")
    file, url = editors.servers_file(editor), session.server_url()
    stored = editors.stored_server(editor)  # First, so that no token is made for a file that cannot take it.
    if editor == "claude" and (hooks or oauth or remove):
        editors.read(editors.hooks_file())
    if remove:
        editors.remove_server(editor)
        note(f"Claimboard is not in {file} any more. Its token stays valid until it is revoked.")
    elif oauth:
        editors.set_server(editor, url, None)
        note(f"Added {url} to {file}. To sign in, {SIGN_IN[editor]}.")
    else:
        name, token = _agents_token(editor, agent, stored[1] if stored[0] == url else "")
        editors.set_server(editor, url, token)
        note(f"Added {url} to {file}. From its next start, {editor} acts as the agent {name}.")
        if editor == "cursor":
            note(f"Cursor may pass over the token and ask you to sign in. If it does, choose {name}.")
    if editor == "claude" and (hooks or oauth or remove):
        editors.set_hooks(wanted=hooks and not remove)
    if hooks and not remove:
        note(f"Added the hooks to {editors.hooks_file()}.")


def _agents_token(editor: str, name: str | None, stored_token: str) -> tuple[str, str]:
    """An agent's name and token. An editor never gets a person's, with which a model could review its own work."""
    with session.connect() as client:
        me = client.call("whoami")
        if me["kind"] == "agent":
            if name and name.casefold() != me["name"].casefold():
                raise click.UsageError(
                    f"Your token is {me['name']}'s. To choose an agent, log in as a person."
                )
            return me["name"], client.token
        with Client(client.url, stored_token) as connected:
            try:
                already = connected.call("whoami")
            except Refused:
                already = None
        fits = already and (already["kind"], already["workspaceId"]) == ("agent", me["workspaceId"])
        if fits and name in (None, already["name"]):
            return already["name"], stored_token
        if agent := lookups.agent_named(name or editor):
            return agent["name"], client.call("create_token", member=agent["id"], label=editor)["token"]
        created = client.call("create_agent", name=name or editor)
        return created["name"], created["token"]
