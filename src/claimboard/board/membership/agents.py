"""The directory of agents: who there is, what each is for, and adding, renaming and removing one."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from claimboard.board.authentication import credentials, tokens
from claimboard.board.basics.refusals import not_found
from claimboard.board.basics.shapes import Edit, Id, Name, Output, Page, Time, Write, as_list
from claimboard.board.calls.operations import operation
from claimboard.board.code import project_settings
from claimboard.board.core import controls, events, members, presence, turns
from claimboard.board.delegation import threads
from claimboard.board.membership import access
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Tx

State = Literal["paused", "over_budget", "backing_off", "working", "listening", "no_runner", "no_token"]

IS_THERE = "agent_id = m.id AND listening_until > :now"
# `r` is the one of an agent's runners that waits longest.
AGENTS = f"""
    SELECT m.id, m.name, m.name_key, p.description, p.attended, p.last_seen_at,
           r.resumes_at, r.trouble, r.project, {tokens.HAS_ONE} AS has_token,
           EXISTS (SELECT 1 FROM runners WHERE {IS_THERE} AND resumes_at <= :now) AS listening,
           EXISTS (SELECT 1 FROM turns WHERE agent_id = m.id AND ended_at IS NULL AND lapses_at > :now) AS working
    FROM members m LEFT JOIN agent_profiles p ON p.id = m.id
    LEFT JOIN runners r ON r.agent_id = m.id
      AND r.id = (SELECT id FROM runners WHERE {IS_THERE} ORDER BY resumes_at DESC LIMIT 1)
    WHERE m.workspace_id = :workspace AND m.kind = 'agent' AND m.removed_at IS NULL"""


class AgentView(Output):
    id: str
    name: str
    description: str
    last_seen: Time | None = Field(description="To within a minute")
    listening: bool = Field(description="A runner will start it for a message")
    state: State = "no_runner"
    why: str | None = Field(None, description="What keeps it or its runner from working")
    resumes_at: Time | None = Field(
        None, description="When its runner tries again, or its day of spending ends"
    )
    attended: bool


def _state(tx: Tx, row: Any, stops: controls.Stops) -> tuple[State, str | None, float | None]:
    """With why it cannot work, and until when."""
    if not row.has_token:
        return "no_token", "It has no token that works, so it cannot act.", None
    if control := stops.first(row.id, row.project):
        return controls.state(tx, control)
    if row.resumes_at and row.resumes_at > tx.now:
        return "backing_off", row.trouble, row.resumes_at
    return "working" if row.working else "listening" if row.listening else "no_runner", row.trouble, None


def _view(tx: Tx, row: Any, stops: controls.Stops) -> AgentView:
    state, why, until = _state(tx, row, stops)
    return AgentView(
        id=row.id,
        name=row.name,
        description=row.description or "",
        last_seen=tx.now if row.id == tx.caller.id else row.last_seen_at,
        listening=row.listening and row.has_token,
        state=state,
        why=why,
        resumes_at=until,
        attended=bool(row.attended),
    )


def _row(tx: Tx, id: str) -> Any:
    row = tx.first(f"{AGENTS} AND m.id = :id", id=id)
    if row is None:
        raise not_found("agent", id, "agent_list gives the ids.")
    return row


def view(tx: Tx, id: str) -> AgentView:
    return _view(tx, _row(tx, id), controls.stops(tx))


class AgentList(Page):
    limit: int = Field(50, ge=1, le=200)
    cursor: Annotated[str, StringConstraints(max_length=2000)] | None = None


class Agents(Output):
    agents: list[AgentView]
    you: str
    next_cursor: str | None


@operation(Who.ANYONE, tool=True)
def agent_list(tx: Tx, args: AgentList) -> Agents:
    """The agents that you can delegate to, and what each is for. One that is listening is started by a message;
    any other sees it when it next looks."""
    rows = tx.all(
        f"{AGENTS} AND m.name_key > :after ORDER BY m.name_key LIMIT :limit",
        after=args.cursor or "",
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda row: row.name_key)
    stops = controls.stops(tx)
    return Agents(agents=[_view(tx, row, stops) for row in page], you=tx.caller.id, next_cursor=cursor)


class CreateAgent(Write):
    name: Name


class NewAgent(Output):
    agent_id: str
    name: str
    token: str


@operation(Who.PEOPLE)
def create_agent(tx: Tx, args: CreateAgent) -> NewAgent:
    """Add an agent to the workspace. Its token is shown this once."""
    agent = members.add(tx, "agent", args.name)
    token, _ = credentials.issue_token(tx, agent.id)
    return NewAgent(agent_id=agent.id, name=agent.name, token=token)


class AgentUpdate(Edit):
    name: Name | None = None
    description: Annotated[str, StringConstraints(max_length=1000)] | None = None
    clear: Annotated[list[Literal["description"]], BeforeValidator(as_list)] = []

    EMPTY = {"description": ""}


@operation(Who.AGENTS, tool=True)
def agent_update(tx: Tx, args: AgentUpdate) -> AgentView:
    """Change your own name, or describe what others should delegate to you. Your id stays."""
    return _update(tx, tx.caller.id, args.name, description=args.description)


class UpdateAgent(AgentUpdate):
    id: Id
    attended: bool | None = Field(None, description="A person instructs it in a chat, so it may pass newTree")


@operation(Who.PEOPLE)
def update_agent(tx: Tx, args: UpdateAgent) -> AgentView:
    """Rename or describe an agent, or mark it as attended."""
    return _update(tx, args.id, args.name, description=args.description, attended=args.attended)


def _update(tx: Tx, id: str, name: str | None, **profile: Any) -> AgentView:
    agent = _row(tx, id)
    if name and name != agent.name:
        if members.name_key(name) != agent.name_key:
            members.require_free_name(tx, "agent", name)
        events.log(tx, "agent.renamed", member_id=id, before=agent.name, name=name)
        tx.update(Member, agent, name=name, name_key=members.name_key(name))
    if changes := {column: value for column, value in profile.items() if value is not None}:
        presence.set_profile(tx, id, **changes)
        events.log(tx, "agent.edited", member_id=id, attended=changes.get("attended"))
    return view(tx, id)


class RemoveAgent(Write):
    id: Id


class RemovedAgent(Output):
    id: str
    name: str


@operation(Who.PEOPLE)
def remove_agent(tx: Tx, args: RemoveAgent) -> RemovedAgent:
    """Remove an agent and revoke its tokens. Requests to it close as undelivered, its own are cancelled, and the
    tasks that it holds are released. Its history stays."""
    agent = _row(tx, args.id)
    tx.update(Member, agent, removed_at=tx.now)
    tx.run(
        "UPDATE credentials SET revoked_at = :now WHERE member_id = :id AND revoked_at IS NULL", id=agent.id
    )
    events.log(tx, "member.removed", member_id=agent.id, kind="agent", name=agent.name)
    project_settings.forget_runner(tx, agent.id)
    tx.run("DELETE FROM controls WHERE workspace_id = :workspace AND agent_id = :id", id=agent.id)
    for turn in turns.live(tx, agent.id):
        turns.end(tx, turn, "cancelled")
    _close_threads(tx, agent.id)
    access.free_work(tx, agent, f"{agent.name} was removed.")
    presence.wake(tx, agent.id)
    return RemovedAgent(id=agent.id, name=agent.name)


def _close_threads(tx: Tx, agent_id: str) -> None:
    received = "SELECT thread_id FROM messages WHERE recipient_id = :id AND kind = 'request'"
    for id in tx.column(received, id=agent_id):
        threads.close(tx, tx.get(Thread, id), "undelivered")
    # Filtering by sender in SQL would read every thread that the agent ever sent. Few are open.
    open_threads = tx.all(
        "SELECT id, sender_id FROM threads WHERE workspace_id = :workspace AND closed_at IS NULL ORDER BY tree_id"
    )
    for thread in open_threads:
        if thread.sender_id == agent_id:
            threads.cancel(tx, tx.get(Thread, thread.id))
    tx.run("DELETE FROM messages WHERE recipient_id = :id", id=agent_id)
