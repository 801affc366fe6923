"""Questions for people. Asking holds the run for an hour; the question itself waits for as long as it takes."""

import json
from typing import Annotated

from pydantic import Field, StringConstraints

from claimboard.board.basics.refusals import Refusal, invalid, not_found
from claimboard.board.basics.shapes import HasWords, Id, Line, Output, Time, Words, Write, excerpt
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, inbox, outbox, readiness, ready_queue, tasks, turns
from claimboard.board.core.inbox_kinds import QUESTION
from claimboard.board.core.tasks import CLOSED
from claimboard.board.loop import leases
from claimboard.board.loop.leases import AsHolder
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import Question, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_SHOWN = 20
LONGEST_QUESTION = 500


class QuestionView(Output):
    question_id: str
    task_id: str
    question: str
    options: list[str]
    state: str
    asked_by: str
    asked_by_name: str | None
    asked_at: Time
    answer: str | None
    relayed: bool
    answered_by: str | None
    answered_by_name: str | None
    answered_at: Time | None


def view(tx: Tx, question: Question) -> QuestionView:
    return QuestionView(
        question_id=question.id,
        task_id=question.task_id,
        question=question.text,
        options=json.loads(question.options),
        state=question.state,
        asked_by=question.asked_by,
        asked_by_name=tx.name_of(question.asked_by),
        asked_at=question.created_at,
        answer=question.answer,
        relayed=question.state == "relayed",
        answered_by=question.answered_by,
        answered_by_name=tx.name_of(question.answered_by),
        answered_at=question.answered_at,
    )


class RequestInput(AsHolder):
    question: Annotated[str, StringConstraints(max_length=LONGEST_QUESTION), HasWords]
    options: list[Line] = Field([], max_length=10)


class Asked(Output):
    question_id: str
    hold_expires_at: Time
    hint: str = (
        "Nobody will call you back. Do what does not depend on the answer, or stop. The answer comes with "
        "get_my_work, report_progress or start_task."
    )


@operation(Who.ANYONE, tool=True)
def request_input(tx: Tx, args: RequestInput) -> Asked:
    """Ask a person for a decision that is theirs: what cannot be undone (money, publishing, production, legal), or a
    true fork with no sensible default. Never for leave to carry on. Returns at once and holds your run for an
    hour; the answer comes with get_my_work or report_progress."""
    run = leases.held_run(tx, args)
    task = tx.get(Task, run.task_id)
    if waiting := _open_question(tx, task):
        if waiting.text.split() != args.question.split():
            raise Refusal(
                "question_open",
                f"{tasks.key(task)} already has an open question: {_brief(waiting)}",
                "Wait for its answer; a task asks one thing at a time.",
                question_id=waiting.id,
            )
        return Asked(question_id=waiting.id, hold_expires_at=run.lease_expires_at)
    question = ask(tx, run, task, args.question, args.options)
    return Asked(question_id=question.id, hold_expires_at=run.lease_expires_at)


def ask(
    tx: Tx, run: Run, task: Task, text: str, options: list[str], *, is_permission: bool = False
) -> Question:
    question: Question = tx.insert(
        Question,
        id=new_id("qst"),
        task_id=task.id,
        run_id=run.id,
        asked_by=run.agent_id,
        text=text,
        options=json.dumps(options),
        is_permission=is_permission,
    )
    tx.update(
        Run,
        run,
        state="held",
        holds=run.holds + 1,
        lease_expires_at=tx.now + tx.settings.hold_seconds,
        last_heard_at=tx.now,
        silent_since_asking=not is_permission,
    )
    events.log(tx, "question.asked", task.id, run.id, question_id=question.id, question=_brief(question))
    inbox.add(tx, QUESTION, _brief(question), task, run.id, question_id=question.id)
    outbox.tell_claim(tx, run.id, "question")
    _wake_its_runner(tx, run)
    return question


def _wake_its_runner(tx: Tx, run: Run) -> None:
    if turn := turns.latest_on(tx, run.id):
        tx.wake(turn.id)


def _brief(question: Question) -> str:
    """An action that waits for permission can be long, and is shown whole only with the question itself."""
    return excerpt(question.text, LONGEST_QUESTION)


class AnswerQuestion(Write):
    question_id: Id
    answer: Words


@operation(Who.PEOPLE)
def answer_question(tx: Tx, args: AnswerQuestion) -> QuestionView:
    """Answer an agent's question, with one of its options or in your own words."""
    question = tx.find(Question, args.question_id)
    if question is None:
        raise not_found("question", args.question_id, "get_inbox lists the open questions.")
    if question.state != "open":
        raise Refusal(
            "question_closed",
            f"This question was already {question.state}.",
            "To add to the answer, comment on the task.",
            answer=question.answer,
        )
    run = tx.get(Run, question.run_id)
    leases.expire_if_due(tx, run)  # An answer does not revive a hold that has run out.
    _close(tx, question, run, "answered", args.answer)
    return view(tx, question)


def relay(tx: Tx, run: Run, answer: str) -> None:
    """Closes the question on the agent's word, which is why a person then reviews the task.

    With no question open there is nothing to do: a person answered first, and that answer stands.
    """
    task = tx.get(Task, run.task_id)
    if question := _open_question(tx, task):
        if question.is_permission:
            why = "the open question asks for permission, which only a person's own answer can give"
            raise invalid("relayedAnswer", why, "Leave it out. The person can answer in the Inbox.")
        tx.update(Task, task, relayed=True)
        _close(tx, question, run, "relayed", answer)
    elif not run.holds:
        raise invalid("relayedAnswer", "this run has asked no question", "Put it in note instead.")


def withdraw(tx: Tx, task: Task) -> None:
    if question := _open_question(tx, task):
        _close(tx, question, tx.get(Run, question.run_id), "withdrawn", None)
    collect(tx, task.id)


def reopen(tx: Tx, task: Task, question: Question) -> None:
    """Asks a withdrawn question again. Its run has ended, so the answer goes to the next one."""
    tx.update(Question, question, state="open", answered_at=None, collected=False)
    events.log(
        tx, "question.reopened", task.id, question.run_id, question_id=question.id, question=_brief(question)
    )
    inbox.add(tx, QUESTION, _brief(question), task, question.run_id, question_id=question.id)
    outbox.tell_claim(tx, question.run_id, "reopening")
    ready_queue.refresh(tx, task.id)


def was_answered(tx: Tx, run: Run) -> bool:
    """A permission does not count, since the command that asked for it is still at work."""
    statement = """SELECT 1 FROM questions
                   WHERE task_id = :task AND run_id = :run AND state = 'answered' AND NOT is_permission LIMIT 1"""
    return run.state == "active" and bool(tx.value(statement, task=run.task_id, run=run.id))


def collect(tx: Tx, task_id: str) -> list[QuestionView]:
    """The answers that no run has been given yet."""
    fresh = tx.all(
        """UPDATE questions SET collected = TRUE
           WHERE task_id = :id AND state = 'answered' AND NOT collected RETURNING *""",
        id=task_id,
    )
    return [view(tx, question) for question in sorted(fresh, key=lambda question: question.id)]


def collect_all(tx: Tx, task: Task) -> list[QuestionView]:
    """Permissions that were acted on are left out, or they would crowd out the other answers."""
    answered = tx.all(
        f"""SELECT * FROM questions WHERE task_id = :id AND answer IS NOT NULL AND NOT (used AND collected)
            ORDER BY id DESC LIMIT {MOST_SHOWN}""",
        id=task.id,
    )
    collect(tx, task.id)
    return [view(tx, question) for question in reversed(answered)]


def _open_question(tx: Tx, task: Task) -> Question | None:
    id = readiness.open_question_id(tx, task)
    return tx.get(Question, id) if id else None


def _close(tx: Tx, question: Question, run: Run, state: str, answer: str | None) -> None:
    task = tx.get(Task, question.task_id)
    tx.update(
        Question,
        question,
        state=state,
        answer=answer,
        answered_by=tx.actor_id if answer else None,
        answered_at=tx.now,
        collected=state != "answered" or task.status in CLOSED,
    )
    if run.state == "held":
        tx.update(Run, run, state="active", lease_expires_at=tx.now + tx.settings.lease_seconds)
    events.log(tx, f"question.{state}", task.id, run.id, question_id=question.id, answer=answer)
    inbox.close(tx, task, [QUESTION], "answer" if answer else "question withdrawn")
    _wake_its_runner(tx, run)
    ready_queue.refresh(tx, task.id)
