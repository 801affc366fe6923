"""What happened while a person was away."""

import click

from claimboard.cli import options, session
from claimboard.cli.output import note, one_line, print_json, report, say, when

commands = click.Group()

LISTS = {"waiting": "Waiting for people", "failed": "Failed", "halted": "Halted", "done": "Done"}


@commands.command()
@click.option("--since", metavar="TIME", show_default="when you last looked", help=options.TIMES)
@click.option("--daily", metavar="HH:MM", help="Instead, have it sent each day at this time. Or `off`.")
@click.option("--timezone", metavar="ZONE", default="UTC", help="With --daily, such as Europe/Paris.")
@options.limit(20)
@options.as_json
def summary(since: str | None, daily: str | None, timezone: str, limit: int, as_json: bool) -> None:
    """Show what was done, what waits, what failed or halted, and the cost."""
    if daily:
        return _set_daily(None if daily.lower() == "off" else daily, timezone, as_json)
    with session.connect() as client:
        found = client.call("get_summary", **session.given(since=since), limit=limit)
        if not (since or as_json):
            client.call("mark_summary_read")
    if as_json:
        return print_json(found)
    say(f"Since {when(found['since'])}: {found['headline']}", bold=True)
    for name, heading in LISTS.items():
        if found[name]:
            say(f"\n{heading}", bold=True)
        for entry in found[name]:
            about = f"{entry['key']} {entry['title']}. " if entry["key"] else ""
            say(f"- {one_line(about + entry['text'])} {client.url}{entry['path']}")
        if more := found["counts"][name] - len(found[name]):
            say(f"- And {more:,} more.")
    return None


def _set_daily(at: str | None, timezone: str, as_json: bool) -> None:
    daily = session.call("set_daily_summary", at=at, timezone=timezone)
    report(daily, as_json, f"The next is {when(daily['nextAt'])}." if at else "There is no daily summary.")
    if at and not daily["receivers"]:
        note("It has nowhere to go yet. Add a device or an e-mail address in the web app's Settings.")
