"""`claimboard doctor`: what can be seen from outside the server. runtime/diagnosis.py has the view from inside."""

import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import click

from claimboard.cli import options, prose, session
from claimboard.cli.client import LOOPBACK, Client
from claimboard.cli.findings import failure, finding
from claimboard.cli.output import print_json, say
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Exit, Refused

commands = click.Group()


@commands.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Check the server, what it depends on and this repository, and say how to mend each."""
    from claimboard.cli.onboarding import health

    findings = [*_examine(), *health.examine(Path.cwd())]
    if as_json:
        print_json({"findings": findings})
    else:
        for each in findings:
            say(f"{each['state']:<8}{each['part']:<10}{each['seen']}", bold=each["state"] == "failed")
            if each["mend"]:
                say(f"{'':<18}{each['mend']}")
    if any(each["state"] == "failed" for each in findings):
        sys.exit(Exit.FAILED)


def _examine() -> Iterator[Json]:
    """Stops at a failure that hides the rest."""
    url = session.server_url()
    with Client(url, "") as stranger:
        try:
            stranger.get("/healthz")
        except Refused as refused:
            start = (
                "Start it with `claimboard serve`. If it is elsewhere, set CLAIMBOARD_URL or log in to it."
            )
            yield failure("server", refused, start if refused.code == "unreachable" else "")
            return
        yield _server(url)
        try:
            stranger.get("/readyz")
        except Refused as refused:
            mend = "Check CLAIMBOARD_DATABASE_URL, and that the database is up and has room."
            yield failure("database", refused, mend)
            return
        yield finding("database", "ok", "It answers.")
        yield _oauth(stranger)
    try:
        with session.connect() as client:
            yield finding("token", "ok", f"You are {prose.identity(client.call('whoami'), url)}.")
            yield from client.get("/api/v1/diagnosis")["findings"]
    except Refused as refused:
        mend = (
            "Run `claimboard login`. Without a token, Temporal, the worker, mail and sign-in are not checked."
        )
        yield failure("token", refused, mend)


def _server(url: str) -> Json:
    if url.startswith("http:") and urlsplit(url).hostname not in LOOPBACK:
        mend = "Put a proxy with TLS in front of it, and set CLAIMBOARD_PUBLIC_URL to its https address."
        return finding("server", "warning", f"It answers at {url}, where tokens travel unencrypted.", mend)
    return finding("server", "ok", f"It answers at {url}.")


def _oauth(client: Client) -> Json:
    try:
        issuer = client.get("/.well-known/oauth-authorization-server").get("issuer")
    except Refused as refused:
        if refused.code == "not_found":  # The server's own answer, where it has no HTTPS.
            return finding("oauth", "warning", refused.body["message"], refused.body["hint"])
        return failure("oauth", refused, "Have your proxy pass /.well-known/ and /oauth/ to the server.")
    if issuer != client.url:
        seen = f"The server calls itself {issuer}, so a client that is given {client.url} cannot sign in."
        return finding(
            "oauth", "warning", seen, "Give clients that address, or correct CLAIMBOARD_PUBLIC_URL."
        )
    return finding("oauth", "ok", "Clients can find where to sign in.")
