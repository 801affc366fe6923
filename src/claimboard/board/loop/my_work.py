"""get_my_work: where an agent stands, and what to do next, in few enough bytes to call often."""

from claimboard.board.basics.shapes import Input, Name, Output, Time
from claimboard.board.calls.operations import operation
from claimboard.board.core import attention, controls, presence, readiness, ready_queue, tasks, uptime
from claimboard.board.core.attention import Attention
from claimboard.board.core.readiness import Taker
from claimboard.board.core.tasks import CARD_COLUMNS, Stub
from claimboard.board.loop import approvals, questions
from claimboard.board.loop.approvals import ApprovalView
from claimboard.board.loop.questions import QuestionView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.tables.tasks import CAN_BE_DUE, Task
from claimboard.board.storage.transaction import Tx

MOST_READY = 5
MOST_DUE = 3
MOST_OWN = 50
DUE_SOON_SECONDS = 2 * 86_400
IDLE_BYTES = 1500


class GetMyWork(Input):
    project: Name | None = None


class Held(Stub):
    run_id: str
    lease_expires_at: Time


class Due(Stub):
    due_at: Time


class OwnQuestion(QuestionView):
    key: str
    title: str


class MyWork(Output):
    holding: list[Held]
    waiting_on_human: list[OwnQuestion]
    answers: list[OwnQuestion]
    approvals: list[ApprovalView]
    overdue: list[Due]
    due_soon: list[Due]
    ready: list[Stub]
    mail: int
    more: list[str]
    can_start: bool
    attention: Attention
    hint: str = ""


@operation(Who.ANYONE, tool=True)
def get_my_work(tx: Tx, args: GetMyWork) -> MyWork:
    """Call this first, and after each task: what you hold, answers and approvals for you, what is due, and the
    best ready tasks. Follow its hint. `more` names the lists that go on; search has the rest."""
    holding = tx.all(
        f"""SELECT {CARD_COLUMNS}, r.id AS run_id, r.lease_expires_at FROM runs r CROSS JOIN tasks t
            WHERE r.agent_id = :me AND r.{IS_LIVE} AND r.lease_expires_at + {uptime.AWAY} > :now
              AND t.id = r.task_id
            ORDER BY r.id LIMIT {MOST_OWN + 1}"""
    )
    asked = tx.all(
        f"""SELECT q.*, t.number, t.title FROM questions q CROSS JOIN tasks t
            WHERE q.asked_by = :me AND NOT q.collected AND t.id = q.task_id
              AND (q.state = 'open' OR t.status IN ('todo', 'doing'))
            ORDER BY q.state, q.id LIMIT {MOST_OWN + 1}"""
    )
    own = [OwnQuestion(**dict(questions.view(tx, row)), key=tasks.key(row), title=row.title) for row in asked]
    approved = approvals.unexpired(tx, MOST_OWN + 1, tx.caller.id)
    overdue = _due(tx, args.project, -1, tx.now)
    due_soon = _due(tx, args.project, tx.now, tx.now + DUE_SOON_SECONDS)
    overdue_shown = min(len(overdue), MOST_DUE - bool(due_soon))
    cut = {
        "holding": len(holding) > MOST_OWN,
        "waitingOnHuman": len(asked) > MOST_OWN,
        "approvals": len(approved) > MOST_OWN,
        "overdue": len(overdue) > overdue_shown,
        "dueSoon": len(due_soon) > MOST_DUE - overdue_shown,
    }
    load, stops = attention.measure(tx), controls.stops(tx)
    stop = stops.first(tx.caller.id, args.project)
    ready = ready_queue.best(tx, CARD_COLUMNS, MOST_READY, args.project, but_for=stops.projects)
    work = MyWork(
        holding=[
            Held(**tasks.stub_fields(row), run_id=row.run_id, lease_expires_at=row.lease_expires_at)
            for row in holding[:MOST_OWN]
        ],
        waiting_on_human=[question for question in own[:MOST_OWN] if question.state == "open"],
        answers=[question for question in own[:MOST_OWN] if question.state == "answered"],
        approvals=[approvals.view(tx, task, approval) for task, approval in approved[:MOST_OWN]],
        overdue=overdue[:overdue_shown],
        due_soon=due_soon[: MOST_DUE - overdue_shown],
        ready=[tasks.stub(task) for task in ready],
        mail=presence.count_new_mail(tx),
        more=[name for name, is_cut in cut.items() if is_cut],
        can_start=not (load.full or stop),
        attention=load,
    )
    work.hint = _next_step(tx, work, stop)
    _shorten_titles(work)
    return work


def _due(tx: Tx, project: str | None, after: float, until: float) -> list[Due]:
    rows: list[Task] = tx.all(
        f"""SELECT {CARD_COLUMNS}, t.due_order FROM tasks t
            WHERE workspace_id = :workspace AND due_at > :after AND due_at <= :until AND {CAN_BE_DUE}
              {"AND project = :project" if project else ""}
              AND coalesce(reserved_for, :me) = :me
            ORDER BY due_at LIMIT {MOST_DUE + 1}""",
        project=project,
        after=after,
        until=until,
    )
    return [Due(**tasks.stub_fields(task), due_at=task.due_order) for task in rows]


def _next_step(tx: Tx, work: MyWork, stop: Control | None) -> str:
    """Passes over a task that is blocked, or taken by hand, so that it cannot hide other work."""

    def may_take(task_id: str, *, unless_given_back: bool = False) -> bool:
        taker = Taker(work.attention, takes_any=unless_given_back)
        return not readiness.why_not(tx, tx.get(Task, task_id), taker)

    held_ids = {held.id for held in work.holding}
    for answer in work.answers:
        if answer.task_id in held_ids or may_take(answer.task_id):
            return f"A person answered. Continue with start_task, id {answer.key}."
    for approval in work.approvals:
        if may_take(approval.task_id, unless_given_back=True):
            return f"A step was approved. Take it with start_task, id {approval.key}."
    waiting = {question.task_id for question in work.waiting_on_human}
    if active := [held for held in work.holding if held.id not in waiting]:
        return f"You hold {active[0].key}. If this conversation has its leaseToken, finish it before you start more."
    if stop:
        return f"{controls.why(tx, stop)} Start nothing, and tell your user."
    if work.mail:
        return "You have mail: call agent_inbox."
    if not work.can_start:
        return "People are behind: start nothing, and tell your user."
    return "Call start_task." if work.ready else "Nothing is ready. Stop, or look again later."


def _shorten_titles(work: MyWork) -> None:
    """Agents call this often, so the lists that every agent gets share a small budget."""
    cards = [*work.ready, *work.overdue, *work.due_soon]
    own = {"holding", "waiting_on_human", "answers", "approvals"}
    room = IDLE_BYTES - len("".join(own)) - 24
    while cards and len(work.model_dump_json(exclude=own).encode()) > room:
        longest = max(cards, key=lambda card: len(card.title.encode()))
        if len(longest.title) <= 2:
            return
        longest.title = longest.title[: len(longest.title) * 3 // 4 - 1].rstrip() + "…"
