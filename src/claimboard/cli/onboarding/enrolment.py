"""The project on the board, and the agent as which this checkout's runners act."""

from itertools import count

from claimboard.cli import lookups
from claimboard.cli.client import Client
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.repository import runner_login
from claimboard.cli.repository.config import Checkout
from claimboard.cli.repository.runner_login import RunnerLogin

LONGEST_STEM = 80


def runners_of(client: Client, project: str) -> list[str]:
    found = client.call("list_projects", name=project)["projects"]
    return [runner["id"] for each in found for runner in each["runners"]]


def is_anothers(client: Client, checkout: Checkout) -> bool:
    """Whether the project has runners, and none of them is this checkout's."""
    runners, kept = runners_of(client, checkout.project), runner_login.load(checkout)
    return bool(runners) and not (kept and kept.agent_id in runners)


def enrol(client: Client, checkout: Checkout, name: str | None) -> str:
    """Gives the agent's name. The project's other runners stay."""
    kept = runner_login.load(checkout)
    kept = kept if kept and kept.url == client.url else None
    agents = lookups.agents()
    by_name = {agent["name"].casefold(): agent for agent in agents}
    if name:
        agent = by_name.get(name.casefold())
    else:
        agent = next((each for each in agents if kept and each["id"] == kept.agent_id), None)
    if agent is None:
        made = client.call("create_agent", name=name or _free_name(checkout.project, by_name))
        agent, token = {"id": made["agentId"], "name": made["name"]}, made["token"]
    elif kept and kept.agent_id == agent["id"] and _works(kept):
        token = kept.token
    else:
        token = client.call("create_token", member=agent["id"], label="claimboard init")["token"]
    RunnerLogin(client.url, checkout.project, agent["id"], token).save(checkout)
    if agent["id"] not in (runners := runners_of(client, checkout.project)):
        client.call("update_project", name=checkout.project, runners=[*runners, agent["id"]])
    return str(agent["name"])


def _free_name(project: str, taken: dict[str, Json]) -> str:
    """Each checkout has an agent of its own, so that one machine can be shut out alone."""
    stem = f"{' '.join(project.split())[:LONGEST_STEM]}-runner"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def _works(kept: RunnerLogin) -> bool:
    with Client(kept.url, kept.token) as runner:
        try:
            runner.call("whoami")
        except Refused as refused:
            if refused.code != "unauthorized":
                raise
            return False
    return True
