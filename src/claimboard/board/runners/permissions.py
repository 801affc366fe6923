"""An agent's program asks leave for one action. That is a question which only a person's own "Allow" grants."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from claimboard.board.basics.shapes import HasWords, Id, Output
from claimboard.board.calls.operations import operation
from claimboard.board.calls.waiting import Waits
from claimboard.board.core import readiness
from claimboard.board.loop import leases, questions
from claimboard.board.policy.roles import Who
from claimboard.board.runners import turn_leases
from claimboard.board.storage.tables.claims import Question, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Caller, Tx

ALLOW, REFUSE = "Allow", "Refuse"
LONGEST_ACTION = 20_000


class RequestPermission(Waits):
    turn_id: Id
    action: Annotated[str, StringConstraints(max_length=LONGEST_ACTION), HasWords]
    passes_on_words: bool = Field(
        False, description="The model will be told the reason. Otherwise it comes like any other answer"
    )

    def topic(self, caller: Caller) -> str:
        return self.turn_id


class Permission(Output):
    state: Literal["waiting", "granted", "refused"]
    answered_by_name: str | None = None
    reason: str | None = Field(None, description="What the person wrote in place of Allow or Refuse")


@operation(Who.RUNNERS)
def request_permission(tx: Tx, args: RequestPermission) -> Permission:
    """For a runner: ask people to allow one action in a task's turn, and wait for the answer. Repeat the call while
    that is `waiting`. An answer counts once, also in a later turn that asks for the very same action."""
    turn = turn_leases.own(tx, args.turn_id, "task")
    run = tx.get(Run, turn.run_id)
    leases.expire_if_due(tx, run)
    if turn.ended_at is not None or not leases.is_live(run):
        raise leases.lost(run)
    task, text = tx.get(Task, run.task_id), f"May I do this?\n\n{args.action}"
    if answered := _unused_answer(tx, task, text):
        return _use(tx, answered, passes_on_words=args.passes_on_words)
    if not readiness.open_question_id(tx, task):  # A task asks one thing at a time.
        questions.ask(tx, run, task, text, [ALLOW, REFUSE], is_permission=True)
    args.wait(tx)
    return Permission(state="waiting")


def _unused_answer(tx: Tx, task: Task, text: str) -> Question | None:
    """It lapses as an approval does."""
    question: Question | None = tx.first(
        """SELECT * FROM questions WHERE task_id = :id AND is_permission AND NOT used AND state = 'answered'
             AND asked_by = :me AND text = :text AND answered_at > :since ORDER BY id DESC LIMIT 1""",
        id=task.id,
        text=text,
        since=tx.now - tx.settings.approval_seconds,
    )
    return question


def _use(tx: Tx, question: Question, *, passes_on_words: bool) -> Permission:
    said = (question.answer or "").strip()
    reason = None if said.casefold() in (ALLOW.casefold(), REFUSE.casefold()) else said
    tx.update(Question, question, used=True, collected=question.collected or passes_on_words or not reason)
    return Permission(
        state="granted" if said.casefold() == ALLOW.casefold() else "refused",
        answered_by_name=tx.name_of(question.answered_by),
        reason=reason,
    )
