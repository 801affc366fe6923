"""Logging in and out."""

import os
import sys

import click

from claimboard.cli import options, prose, session
from claimboard.cli.client import Client
from claimboard.cli.code_login import confirmed_token
from claimboard.cli.options import text_or_input
from claimboard.cli.output import note, report
from claimboard.cli.refusals import Refused

commands = click.Group()


@commands.command()
@click.argument("url", required=False, help="The server's address. By default, the last one.")
@click.option(
    "--with-token", is_flag=True, help="Ask for a token, such as an agent's, in place of showing a code."
)
def login(url: str | None, with_token: bool) -> None:
    """Log in by confirming a code in the web app, or with a token from a pipe."""
    url = session.checked_url(url) if url else session.server_url()
    is_by_code = sys.stdin.isatty() and not with_token
    token, token_id = confirmed_token(url) if is_by_code else (_given_token(), None)
    with Client(url, session.checked_token(token)) as client:
        identity = client.call("whoami")
    logins = session.Logins.load()
    if logins.tokens.get(url) != client.token:
        _revoke_if_made_here(logins, url)
    logins.current, logins.tokens[url] = url, client.token
    if token_id:
        logins.made_here[url] = token_id
    logins.save()
    note(f"Logged in as {prose.identity(identity, url)}.")
    if "CLAIMBOARD_TOKEN" in os.environ or session.server_url() != url:
        note("CLAIMBOARD_URL or CLAIMBOARD_TOKEN is set, and comes before this login.")


def _given_token() -> str:
    return str(click.prompt("Token", hide_input=True, err=True)) if sys.stdin.isatty() else text_or_input("-")


def _revoke_if_made_here(logins: session.Logins, url: str) -> None:
    """Nobody else has a token that came by a code, so it would only stay behind in the list of tokens."""
    if token_id := logins.made_here.pop(url, None):
        try:
            with Client(url, logins.tokens.get(url, "")) as client:
                client.call("revoke_token", tokenId=token_id)
        except Refused as refused:
            if refused.code != "unauthorized":
                note(f"The token that was stored still works. Revoke it at {url}/settings/tokens.")


@commands.command()
def logout() -> None:
    """Forget the stored token. One that came by a code is revoked too; any other stays valid."""
    url, logins = session.server_url(), session.Logins.load()
    _revoke_if_made_here(logins, url)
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
