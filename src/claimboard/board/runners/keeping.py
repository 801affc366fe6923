"""What a runner calls while it has a turn, and when that is over. The server decides what the end means."""

import time
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr

from claimboard.board.basics.shapes import Id, Moment, Output, Text, Write, storable
from claimboard.board.calls.operations import operation
from claimboard.board.calls.waiting import Waits
from claimboard.board.code import jobs
from claimboard.board.core import incidents, works
from claimboard.board.policy.roles import Who
from claimboard.board.runners import (
    backing_off,
    job_turns,
    listening,
    mail_turns,
    task_turns,
    turn_leases,
)
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Caller, Tx

Printed = Annotated[Text, BeforeValidator(storable)]


class RenewTurn(Waits):
    turn_id: Id
    trouble: Printed | None = Field(None, description="Why the turn's work cannot be pushed")
    held: bool | None = Field(None, description="As the last answer had it. A change ends the wait")
    _arrived: float = PrivateAttr(default_factory=time.monotonic)

    @property
    def seconds_waited(self) -> float:
        return time.monotonic() - self._arrived

    def topic(self, caller: Caller) -> str:
        return self.turn_id


class Renewed(Output):
    stop: str | None = Field(description="Why the command must be stopped")
    safe_seconds: float = Field(
        0, description="For this long from when the call was sent, the work is handed to nobody else"
    )
    held: bool = Field(False, description="The turn's task waits for a person's answer")


@operation(Who.RUNNERS)
def renew_turn(tx: Tx, args: RenewTurn) -> Renewed:
    """For a runner: say that a turn is still running, and wait to hear whether it must stop."""
    turn = turn_leases.own(tx, args.turn_id)
    if turn.ended_at is None and turn.kind == "task":
        task_turns.renew(tx, turn)
    if turn.ended_at is None and turn.runner_id:
        mail_turns.renew(tx, turn)
        listening.mark(tx, turn.runner_id)
    if turn.ended_at is not None:
        return Renewed(stop=turn.stop or "ended")
    turn_leases.renew(tx, turn)
    if args.trouble:
        job_turns.note_trouble(tx, turn, args.trouble)
    held = task_turns.is_held(tx, turn)
    if args.held in (None, held):
        args.wait(tx)
    safe_seconds = args.seconds_waited + turn_leases.safe_seconds(tx, turn)
    return Renewed(stop=None, safe_seconds=safe_seconds, held=held)


class EndTurn(Write):
    turn_id: Id
    ending: Literal["finished", "crashed", "overran", "stalled", "stopped", "postponed"]
    output: Printed = ""
    artifacts: list[Any] = Field([], max_length=100, description="For a task's receipt, as in complete_task")
    unconfirmed: bool = Field(
        False, description="The command exits with 0 even if it fails, so a person reviews"
    )
    work: works.Pushed | None = Field(
        None, description="In a repository: where all that the turn left is pushed"
    )
    at_limit: bool = Field(False, description="With postponed: the model is at its usage limit")
    resumes_at: Moment | None = Field(None, description="With atLimit: when that is reset")


class Ended(Output):
    outcome: str
    pause_seconds: float = Field(
        0, description="How long this runner now waits, because the turn did not finish"
    )


@operation(Who.RUNNERS)
def end_turn(tx: Tx, args: EndTurn) -> Ended:
    """For a runner: report how a turn's command ended. This replies, acknowledges, completes or releases, as the
    turn needs. A repeat gives the first outcome again."""
    turn = turn_leases.own(tx, args.turn_id)
    pause = 0.0
    if turn.job_id:
        if turn.ended_at is None:
            is_blameless = args.ending in turn_leases.BLAMELESS
            jobs.give_up(tx, turn, None, None if is_blameless else args.output or "It gave no reason.")
        return Ended(outcome=turn.outcome or "released")
    if turn.outcome is None:
        if turn.kind == "task":
            outcome = task_turns.end(
                tx, turn, args.ending, args.output, args.artifacts, unconfirmed=args.unconfirmed
            )
            job_turns.take_work(tx, turn, args.work)
        else:
            outcome = mail_turns.end(tx, turn, args.ending, args.output)
        if args.ending == "postponed":
            incidents.of_agent(
                tx, turn.agent_id, "waits", args.output.strip() or turn_leases.ENDINGS[args.ending]
            )
        tx.update(Turn, turn, outcome=outcome)
        pause = backing_off.record(
            tx, turn, args.ending, args.output, at_limit=args.at_limit, reset=args.resumes_at or 0
        )
    return Ended(outcome=str(turn.outcome), pause_seconds=pause)
