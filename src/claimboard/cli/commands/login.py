"""Logging in and out."""

import os
import sys

import click

from claimboard.cli import options, prose, session
from claimboard.cli.client import Client
from claimboard.cli.options import text_or_input
from claimboard.cli.output import note, report

commands = click.Group()


@commands.command()
@click.argument("url", required=False, help="The server's address. By default, the last one.")
def login(url: str | None) -> None:
    """Store a token for later commands. It is asked for, or read from a pipe."""
    url = session.checked_url(url) if url else session.server_url()
    if sys.stdin.isatty():
        note(f"Make a token at {url}/settings, or on the server with `claimboard admin token`.")
    given = click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else text_or_input("-")
    with Client(url, session.checked_token(given)) as client:
        identity = client.call("whoami")
    logins = session.Logins.load()
    logins.current, logins.tokens[url] = url, client.token
    logins.save()
    note(f"Logged in as {prose.identity(identity, url)}.")
    if "CLAIMBOARD_TOKEN" in os.environ or session.server_url() != url:
        note("CLAIMBOARD_URL or CLAIMBOARD_TOKEN is set, and comes before this login.")


@commands.command()
def logout() -> None:
    """Forget the stored token. It stays valid until it is revoked."""
    url, logins = session.server_url(), session.Logins.load()
    if logins.tokens.pop(url, None) is None:
        note(f"No token was stored for {url}.")
        return
    logins.save()
    note(f"Logged out of {url}.")


@commands.command()
@options.as_json
def whoami(as_json: bool) -> None:
    """Show the server, and whom your token stands for."""
    identity, url = session.call("whoami"), session.server_url()
    report(identity | {"url": url}, as_json, prose.identity(identity, url))
