"""agent_trigger and send_message: an agent or a person opens a thread."""

from difflib import get_close_matches

from pydantic import Field

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import TEN_YEARS
from claimboard.board.basics.shapes import Id, Output, Words, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import budget, members, tasks
from claimboard.board.delegation import placement, threads
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.delegation import Thread, Tree
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Tx


class AgentTrigger(Write):
    recipient: Id = Field(description="An id from agent_list")
    task: Words = Field(description="The request. The recipient sees nothing else of your context")
    task_id: Id | None = None
    parent_thread_id: Id | None = Field(None, description="Which message this is for, if you hold several")
    defer_reply: bool = False
    new_tree: bool = Field(False, description="For a fresh instruction from your user, if you are attended")
    pickup_seconds: float | None = Field(None, ge=0, le=TEN_YEARS, description="0 waits for ever")


class Triggered(Output):
    thread_id: str
    state: str
    depth: int
    budget_left: int
    tree_id: str
    parent_thread_id: str | None
    hint: str


@operation(Who.AGENTS, tool=True)
def agent_trigger(tx: Tx, args: AgentTrigger) -> Triggered:
    """Put a request in another agent's mailbox. This returns no result, only a threadId: do not wait or poll for
    one. Carry on, or end your turn; the reply comes later, as mail. If you are answering a request and need the
    result first, pass deferReply: your thread then stays open, and one later turn gets all such results."""
    recipient = _recipient(tx, args.recipient)
    task_id = tasks.find(tx, args.task_id, "taskId").id if args.task_id else None
    threads.expire_overdue(tx)
    place = placement.of_trigger(tx, task_id, args.parent_thread_id, new_tree=args.new_tree)
    parent = tx.get(Thread, place.parent_id) if place.parent_id else None
    _refuse_if_cancelled(parent)
    placement.require_within_depth(tx, place)
    tree = tx.get(Tree, place.tree_id)
    budget.spend(tx, tree, budget.RUNS_PER_THREAD)
    deferred = parent if args.defer_reply and parent and parent.closed_at is None else None
    thread = threads.send(
        tx,
        tx.settings.pickup_seconds if args.pickup_seconds is None else args.pickup_seconds,
        recipient_id=recipient.id,
        text=args.task,
        task_id=task_id,
        gathered=deferred is not None,
        **vars(place),
    )
    hint = "Do not wait: the reply will come as mail."
    if deferred:
        threads.gather(tx, deferred)
        hint = "Trigger whatever else you need, then end your turn. A later turn gets all the results."
    elif args.defer_reply:
        hint = f"You are answering no open request, so there was nothing to defer. {hint}"
    return Triggered(
        thread_id=thread.id,
        state=thread.state,
        depth=thread.depth,
        budget_left=budget.left(tree),
        tree_id=tree.id,
        parent_thread_id=thread.parent_id,
        hint=hint,
    )


def _refuse_if_cancelled(parent: Thread | None) -> None:
    if parent and parent.state == "cancelled":
        raise Refusal(
            "thread_closed",
            "The request that you are working on was cancelled.",
            "Stop working on it, and delegate nothing for it.",
            thread_id=parent.id,
            state=parent.state,
        )


def _recipient(tx: Tx, reference: str) -> Member:
    agent = tx.find(Member, reference)
    if agent and agent.kind == "agent" and agent.removed_at is None:
        return agent
    agents = members.choices(tx, "agent")
    wanted = members.name_key(reference).removeprefix("@")
    known = {other.id if wanted.startswith("agt_") else other.name_key: other for other in agents}
    likely = [{"id": known[key].id, "name": known[key].name} for key in get_close_matches(wanted, known)]
    guesses = ", ".join(f"{other['id']} ({other['name']})" for other in likely)
    raise Refusal(
        "unknown_recipient",
        f"{reference!r} is not the id of an agent here. Only an id addresses an agent.",
        f"Did you mean {guesses}?" if likely else "agent_list gives the ids.",
        likely=likely,
    )


class SendMessage(Write):
    recipient: Id
    text: Words
    task_id: Id | None = None


class Sent(Output):
    thread_id: str
    state: str
    tree_id: str


@operation(Who.PEOPLE)
def send_message(tx: Tx, args: SendMessage) -> Sent:
    """Send a request to an agent, by its id. The reply comes as a notice in the Inbox, and in your agent_inbox."""
    task_id = tasks.find(tx, args.task_id, "taskId").id if args.task_id else None
    thread = from_person(tx, _recipient(tx, args.recipient).id, args.text, task_id)
    return Sent(thread_id=thread.id, state=thread.state, tree_id=thread.tree_id)


def from_person(tx: Tx, agent_id: str, text: str, task_id: str | None, *, mentioned: bool = False) -> Thread:
    tree = budget.start_tree(tx, task_id, from_person=True)
    budget.spend(tx, tree, budget.RUNS_PER_THREAD)
    return threads.send(
        tx,
        tx.settings.pickup_seconds,
        tree_id=tree.id,
        depth=1,
        recipient_id=agent_id,
        text=text,
        task_id=task_id,
        mentioned=mentioned,
    )
