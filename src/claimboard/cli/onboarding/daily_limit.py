"""Offering a limit on what a project's agents spend in a day."""

import click

from claimboard.cli.client import Client
from claimboard.cli.onboarding.questions import NONE, Questions
from claimboard.cli.output import note
from claimboard.cli.refusals import Refused

SUGGESTION = "50"


def dollars(typed: str) -> float | None:
    amount = typed.strip().lower().removeprefix("$")
    return None if amount == NONE else click.FloatRange(0.01, 10**9)(click.FLOAT(amount))


def choose(client: Client, ask: Questions, project: str) -> float | None:
    """Nothing is asked where a limit stands already, or where nobody is there to answer."""
    controls = client.call("list_controls")["controls"]
    has_one = any(
        each["usdPerDay"] and not each["agentId"] and each["project"] in (None, project) for each in controls
    )
    if has_one or not (ask.has_a_listener or ask.takes_suggestions):
        return None
    while True:
        try:
            return dollars(
                ask.text(
                    f"How many dollars may agents spend here in a day? (or {NONE})",
                    "--daily-limit",
                    SUGGESTION,
                )
            )
        except click.BadParameter as error:
            note(error.message)


def put(client: Client, project: str, usd: float) -> None:
    try:
        client.call("set_spend_limit", project=project, usdPerDay=usd)
        note(f"Agents stop for the day once they have spent ${usd:g} here. `claimboard limit` changes that.")
    except Refused as refused:
        if refused.code != "forbidden":
            raise
        note("No daily limit was set: only the workspace's owner can, with `claimboard limit`.")
