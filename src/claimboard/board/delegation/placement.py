"""Which tree a new thread goes into, and how deep.

The server works this out from the caller's turn. A runner's turn is a row of `turns`. An agent that reads its own
mail is in the turn of the message last handed to it, which its profile records.
"""

from dataclasses import dataclass

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.core import budget, presence, turns
from claimboard.board.policy import rights
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.delegation import Message, Thread, TreeTask, Turn
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


@dataclass(frozen=True)
class Place:
    """What a thread that is triggered from here gets."""

    tree_id: str
    parent_id: str | None
    depth: int


def of_trigger(tx: Tx, task_id: str | None, chosen_id: str | None, *, new_tree: bool) -> Place:
    """Outside any turn, a trigger starts a tree. `chosen_id` picks among the messages that the caller holds."""
    if new_tree:
        rights.require_to_start_new_tree(tx)
    elif tx.caller.is_turn:
        turn = turns.of_caller(tx)
        if chosen_id and chosen_id != turn.parent_id:
            _held(tx, chosen_id, turn.id)
        return of_turn(tx, turn)
    elif place := _of_own_token(tx, chosen_id):
        return place
    return Place(budget.start_tree(tx, task_id, from_person=False).id, None, 1)


def require_within_depth(tx: Tx, place: Place) -> None:
    if place.depth > tx.settings.max_depth:
        raise Refusal(
            "depth_exceeded",
            f"Delegation may go {tx.settings.max_depth} levels deep, and this would be level {place.depth}.",
            "Do the work yourself, or reply that you could not.",
            depth=place.depth,
            max_depth=tx.settings.max_depth,
        )


def of_message(thread: Thread, kind: str) -> Place:
    """A request leads a level deeper. A reply leads back to where its request was made."""
    if kind == "request":
        return Place(thread.tree_id, thread.id, thread.depth + 1)
    return Place(thread.tree_id, thread.parent_id, thread.depth)


def of_turn(tx: Tx, turn: Turn) -> Place:
    """A claim's tree is started only once something is to go in it."""
    if turn.tree_id is None:
        task = tx.get(Task, tx.get(Run, turn.run_id).task_id)
        tree = budget.start_tree(tx, task.id, from_person=bool(task.made_by_person))
        tx.update(Turn, turn, tree_id=tree.id)
    return Place(str(turn.tree_id), turn.parent_id, turn.depth)


def adopt(tx: Tx, created: list[Task]) -> None:
    """A task that is created in a runner's turn belongs to that turn's tree."""
    if tx.caller.is_turn:
        place = of_turn(tx, turns.of_caller(tx))
        tx.insert_many(
            TreeTask, [{"id": task.id, "tree_id": place.tree_id, "depth": place.depth} for task in created]
        )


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


def _of_own_token(tx: Tx, chosen_id: str | None) -> Place | None:
    """The place of the message that was chosen, or else of the one last handed to the agent or to its runner."""
    read = tx.first(
        """SELECT turn_thread_id AS thread_id, turn_kind AS kind, turn_ends_at - :length AS handed_at
           FROM agent_profiles WHERE id = :me AND turn_ends_at > :now""",
        length=tx.settings.turn_seconds,
    )
    if chosen_id:
        kind = read.kind if read and read.thread_id == chosen_id else _held(tx, chosen_id).kind
        return of_message(tx.get(Thread, chosen_id), kind)
    # A runner's command does not leave its tree by using another of the agent's tokens.
    running = [turn for turn in turns.live(tx, tx.caller.id) if _is_on_mail(tx, turn)]
    if running and (read is None or running[-1].created_at >= read.handed_at):
        return of_turn(tx, running[-1])
    return of_message(tx.get(Thread, read.thread_id), read.kind) if read else None


def _is_on_mail(tx: Tx, turn: Turn) -> bool:
    return turn.kind in ("request", "reply") and tx.now < turn.lapses_at + tx.settings.turn_seconds


def _held(tx: Tx, thread_id: str, turn_id: str | None = None) -> Message:
    """The message of this thread that the caller holds: in that turn, if one is given."""
    messages: list[Message] = tx.all("SELECT * FROM messages WHERE thread_id = :id", id=thread_id)
    for message in messages:
        is_held = message.recipient_id == tx.caller.id and message.state == "pending"
        if is_held and turn_id in (None, message.turn_id):
            return message
    raise invalid(
        "parentThreadId",
        "is not the thread of a message that you hold",
        "Leave it out: the server knows your turn.",
    )
