"""A runner's turn on mail: one request, one reply, or all the results that were gathered for a request."""

from claimboard.board.core import controls, logs, turns
from claimboard.board.delegation import mailboxes, notices, placement, reading, threads
from claimboard.board.delegation.mailboxes import MessageView
from claimboard.board.runners import turn_leases
from claimboard.board.storage.tables.delegation import Message, Thread, Turn
from claimboard.board.storage.transaction import Tx

FOR_A_RUNNER = ("retry", "new")
RENEWALS_PER_TURN = 20
RUNNER_DIED = f"Its runner died {turn_leases.MOST_TRIES} times during this turn."
# Mail is charged to the task from which its tree began, so it waits while that task is stopped. People can still ask
# about one that has cost too much.
IS_NOT_HELD_BACK = f"""(SELECT 1 FROM threads h CROSS JOIN trees r CROSS JOIN tasks t
    WHERE h.id = messages.thread_id AND r.id = h.tree_id AND t.id = r.task_id
      AND EXISTS (SELECT 1 FROM {controls.OVER_THE_TASK} AND ({controls.STOPS} OR (
        t.status = 'review' AND {controls.IS_PAST_ITS_LIMIT}
        AND (SELECT kind FROM members WHERE id = h.sender_id) = 'agent')))) IS NULL"""


def is_waiting(tx: Tx) -> bool:
    return bool(mailboxes.oldest(tx, FOR_A_RUNNER, 1))


def begin_next(tx: Tx, runner_id: str) -> tuple[Turn, str, list[MessageView]] | None:
    while oldest := mailboxes.oldest(tx, FOR_A_RUNNER, 1, where=IS_NOT_HELD_BACK):
        first = oldest[0]
        own = tx.get(Thread, first.for_thread_id) if first.for_thread_id else None
        if own and threads.expire_if_due(tx, own):
            continue
        messages = mailboxes.with_the_rest_gathered(tx, oldest, FOR_A_RUNNER)
        turn, token = turn_leases.begin(
            tx,
            kind=first.kind,
            runner_id=runner_id,
            attempt=first.failures + 1,
            log_id=own.id if own else logs.of_sender(first.thread_id),
            thread_id=own.id if own and own.closed_at is None else None,
            **vars(placement.of_message(tx.get(Thread, first.thread_id), first.kind)),
        )
        return turn, token, mailboxes.views(tx, reading.hand_out(tx, messages, tx.caller.id, turn.id))
    return None


def renew(tx: Tx, turn: Turn) -> None:
    """Also keeps open the threads whose results wait for this runner to be free."""
    interval = tx.settings.turn_seconds / RENEWALS_PER_TURN
    own = _own_thread(tx, turn)
    if own and own.expires_at and own.expires_at <= tx.now + tx.settings.turn_seconds - interval:
        threads.take(tx, own, tx.caller.id)
    threads.renew_all(tx, tx.caller.id, unless_within=interval)


def abandon(tx: Tx, turn: Turn) -> None:
    """Leaves a dead runner's mail for the next, unless it keeps being the death of runners."""
    own = _own_thread(tx, turn)
    if turn.ended_at is not None:
        return
    if own and own.closed_at is not None:
        turns.end(tx, turn, "closed")
    elif turn.attempt < turn_leases.MOST_TRIES:
        turns.end(tx, turn, "taken_over", again=True, failed=True)
    else:
        _fail(tx, turn, own, "crashed", RUNNER_DIED, stop="closed")


def end(tx: Tx, turn: Turn, ending: str, output: str) -> str:
    """Returns the `outcome` that end_turn reports."""
    own = _own_thread(tx, turn)
    if turn.ended_at is not None:
        return _answer_late(tx, turn, own, output) if own and ending == "finished" else "closed"
    if own and own.closed_at is not None:
        turns.end(tx, turn)
        return "closed"
    if ending in turn_leases.BLAMELESS:
        turns.end(tx, turn, again=True)
        if own:
            threads.put_back(tx, own)
        return "given_back"
    if ending != "finished":
        if turn.kind == "reply" and turn.attempt < turn_leases.MOST_TRIES:
            turns.end(tx, turn, again=True, failed=True)
            return "retry"
        return _fail(tx, turn, own, "timed_out" if ending in ("overran", "stalled") else "crashed", output)
    turns.end(tx, turn)
    if own is None:
        return "acknowledged"
    if threads.is_gathering(tx, own):
        threads.gather(tx, own)
        return "deferred"
    threads.answer(tx, own, output)
    return own.state


def _fail(
    tx: Tx, turn: Turn, own: Thread | None, outcome: threads.Outcome, output: str, stop: str | None = None
) -> str:
    replies: list[Message] = tx.all(
        "SELECT * FROM messages WHERE turn_id = :id AND kind = 'reply' ORDER BY id", id=turn.id
    )
    turns.end(tx, turn, stop)
    if own:
        threads.close(tx, own, outcome, output)
    if not replies:
        return outcome
    thread = tx.get(Thread, replies[0].thread_id)
    headline = (
        f"{tx.name_of(turn.agent_id)} failed {turn.attempt} times on the reply from "
        f"{tx.name_of(thread.recipient_id)}, and will not be started for it again. "
        f"The reply is on thread {thread.id}."
    )
    notices.post(tx, thread, headline, output)
    return "gave_up"


def _answer_late(tx: Tx, turn: Turn, own: Thread, output: str) -> str:
    """A turn that was taken for dead has finished after all. Its output is no answer if it deferred."""
    if tx.value(
        "SELECT 1 FROM threads WHERE parent_id = :id AND gathered AND created_at >= :since LIMIT 1",
        id=own.id,
        since=turn.created_at,
    ):
        return "closed"
    if own.closed_at is not None:
        threads.keep_late_result(tx, own, output)
        return "closed"
    threads.answer(tx, own, output)
    return own.state


def _own_thread(tx: Tx, turn: Turn) -> Thread | None:
    """The thread that the turn's output answers. If it is overdue it closes first, which ends the turn."""
    own = tx.get(Thread, turn.thread_id) if turn.thread_id else None
    if own and threads.expire_if_due(tx, own):
        vars(turn).update(vars(tx.get(Turn, turn.id)))
    return own
