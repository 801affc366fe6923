"""Where in a tree the caller is. The server works this out from the turn; a caller cannot claim another place."""

from dataclasses import dataclass

from board.delegation import presence
from board.delegation.limits import budget
from board.delegation.runners import turns
from board.refusals import invalid
from board.tables.claims import Run
from board.tables.delegation import AgentProfile, Message, Thread, Turn
from board.tables.tasks import Task
from board.transaction import Tx


@dataclass(frozen=True)
class Place:
    """What a thread that is triggered from here gets."""

    tree_id: str
    parent_id: str | None
    depth: int


def of_message(thread: Thread, kind: str) -> Place:
    """A request leads a level deeper. A reply leads back to where its request was made."""
    if kind == "request":
        return Place(thread.tree_id, thread.id, thread.depth + 1)
    return Place(thread.tree_id, thread.parent_id, thread.depth)


def of_turn(tx: Tx, turn: Turn) -> Place:
    """A claim's tree is started only once something is to go in it."""
    if turn.tree_id is None:
        task = tx.get(Task, tx.get(Run, turn.run_id).task_id)
        tx.update(Turn, turn, tree_id=budget.start(tx, task.id, from_person=bool(task.made_by_person)).id)
    return Place(str(turn.tree_id), turn.parent_id, turn.depth)


def enter(tx: Tx, message: Message) -> None:
    """Puts an agent that reads its own mail in the turn of this message."""
    presence.set_profile(
        tx,
        tx.caller.id,
        turn_thread_id=message.thread_id,
        turn_kind=message.kind,
        turn_ends_at=tx.now + tx.settings.turn_seconds,
    )


def stay(tx: Tx) -> None:
    """An agent that says it is still working is still in its turn."""
    tx.run(
        "UPDATE agent_profiles SET turn_ends_at = :until WHERE id = :me AND turn_ends_at > :now",
        until=tx.now + tx.settings.turn_seconds,
    )


def leave(tx: Tx) -> None:
    tx.run("UPDATE agent_profiles SET turn_ends_at = NULL WHERE id = :me AND turn_ends_at IS NOT NULL")


def of_caller(tx: Tx, chosen_id: str | None) -> Place | None:
    """None outside any turn. `chosen_id` picks among the threads of the messages that the caller holds."""
    if turns.is_turn(tx.caller):
        turn = turns.of_caller(tx)
        if chosen_id and chosen_id != turn.parent_id:
            _held(tx, chosen_id, turn.id)
        return of_turn(tx, turn)

    profile = tx.find(AgentProfile, tx.caller.id)
    if profile is None or (profile.turn_ends_at or 0) <= tx.now:
        profile = None
    if chosen_id and not (profile and profile.turn_thread_id == chosen_id):
        held = _held(tx, chosen_id)
        return of_message(tx.get(Thread, chosen_id), held.kind)
    # A runner's command does not leave its tree by using another of the agent's tokens.
    running = [] if chosen_id else [turn for turn in turns.live(tx, tx.caller.id) if _is_on_mail(tx, turn)]
    handed_at = (profile.turn_ends_at or 0) - tx.settings.turn_seconds if profile else 0
    if running and running[-1].created_at >= handed_at:
        return of_turn(tx, running[-1])
    return of_message(tx.get(Thread, profile.turn_thread_id), str(profile.turn_kind)) if profile else None


def _is_on_mail(tx: Tx, turn: Turn) -> bool:
    return turn.kind != "task" and tx.now < turn.lapses_at + tx.settings.turn_seconds


def _held(tx: Tx, thread_id: str, turn_id: str | None = None) -> Message:
    messages: list[Message] = tx.all("SELECT * FROM messages WHERE thread_id = :id", id=thread_id)
    for message in messages:
        if (message.recipient_id, message.state) == (tx.caller.id, "pending") and turn_id in (
            None,
            message.turn_id,
        ):
            return message
    raise invalid(
        "parentThreadId",
        "is not the thread of a message that you hold",
        "Leave it out: the server knows your turn.",
    )
