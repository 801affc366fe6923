"""Holds the clients' replies, the event log and the rows against each other. It uses none of the board's rules."""

import json
from collections import Counter, defaultdict, deque
from itertools import groupby, pairwise

from tests.faults.actors import SETTINGS
from tests.faults.history import NO_ANSWER

MAX_DEPTH = 3
ROUNDING = 1e-5
HOLDERS_CALLS = ("report_progress", "request_input", "complete_task", "release_task")
HOLDERS_EVENTS = ("run.progressed", "question.asked", "run.completed", "run.released", "run.resumed")
RUN_ENDINGS = ("run.completed", "run.released", "run.stale", "run.cancelled")
# The term that an event starts, by the term that is running.
NEW_TERMS = {
    **{("lease_seconds", f"run.{what}"): "lease_seconds" for what in ("started", "progressed", "resumed")},
    **{("hold_seconds", f"question.{what}"): "lease_seconds" for what in ("answered", "withdrawn")},
    ("lease_seconds", "question.asked"): "hold_seconds",
}
# What must not be left once the clients have stopped and every deadline has passed.
UNFINISHED = {
    "live run": "runs WHERE state IN ('active', 'held') OR verifying",
    "task in progress": "tasks WHERE status IN ('doing', 'verifying')",
    "open approval": "approvals WHERE state = 'open'",
    "live turn": "turns WHERE ended_at IS NULL",
    "open thread": "threads WHERE closed_at IS NULL",
    "item with a timer": "inbox_items WHERE closed_at IS NULL AND coalesce(later_until, remind_at) IS NOT NULL",
    "pending delivery": "deliveries WHERE state = 'pending'",
    "task in review, but in no Inbox": """tasks t WHERE status = 'review'
        AND NOT EXISTS (SELECT 1 FROM inbox_items WHERE task_id = t.id AND closed_at IS NULL)""",
}


class Record:
    """The database as the run left it."""

    def __init__(self, tx):
        self.events = tx.all("SELECT * FROM events ORDER BY id")
        for event in self.events:
            event.data = json.loads(event.data)
        self.titles = tx.column("SELECT title FROM tasks")
        self.receipts = tx.all("SELECT late, body FROM receipts")
        self.questions = tx.all("SELECT text, answer FROM questions")
        self.threads = tx.all("SELECT * FROM threads")
        self.unread_replies = tx.column("SELECT thread_id FROM messages WHERE kind = 'reply'")
        self.runs_of_runners = set(tx.column("SELECT run_id FROM turns"))
        self.uptimes = tx.all("SELECT * FROM uptimes ORDER BY id")
        self.unfinished = unfinished(tx)

    def of(self, *types):
        return [event for event in self.events if event.type in types]

    def facts(self, type, name):
        return [event.data.get(name) for event in self.of(type)]

    def outcomes(self, late):
        return [json.loads(receipt.body)["outcome"] for receipt in self.receipts if receipt.late == late]


def unfinished(tx):
    return [
        f"{what}: {id}" for what, rows in UNFINISHED.items() for id in tx.column(f"SELECT id FROM {rows}")
    ]


def every_call_was_answered(history, record):
    for call in history.calls:
        if call.code in (*NO_ANSWER, "internal_error", "invalid_argument", "idempotency_conflict"):
            yield f"{call.operation} ended in {call.answer}"


def no_acknowledged_write_is_lost(history, record):
    """An acknowledged write is there exactly once, and a refused one is not there."""
    kept = {
        ("report_progress", "note"): record.facts("run.progressed", "note"),
        ("release_task", "reason"): record.facts("run.released", "reason"),
        ("review_task", "note"): record.facts("task.reviewed", "note"),
        ("complete_task", "outcome"): record.outcomes(late=False),
        ("request_input", "question"): [question.text for question in record.questions],
        ("answer_question", "answer"): [question.answer for question in record.questions],
        ("agent_trigger", "task"): [thread.text for thread in record.threads],
        ("send_message", "text"): [thread.text for thread in record.threads],
        ("agent_reply", "result"): [thread.result for thread in record.threads],
    }
    written = []
    for (operation, field), texts in kept.items():
        found = Counter(texts)
        calls = [call for call in history.of(operation) if field in call.arguments]
        written += [(call, call.arguments[field], call.ok, found) for call in calls]
    titles, late = Counter(record.titles), Counter(record.outcomes(late=True))
    runs = Counter(event.run_id for event in record.of("run.started"))
    results = Counter(kept["agent_reply", "result"])
    for call in history.calls:
        if call.operation == "create_tasks":
            written += [(call, task["title"], call.ok, titles) for task in call.arguments["tasks"]]
        elif call.operation == "start_task" and call.ok:
            written.append((call, call.answer["runId"], True, runs))
        elif call.operation == "end_turn" and call.answer.get("outcome") == "answered":
            written.append((call, call.arguments["output"], True, results))
        elif call.answer.get("receiptSaved"):
            written.append((call, call.arguments["outcome"], True, late))
    for call, text, acknowledged, found in written:
        if found[text] != int(acknowledged):
            yield f"{call.operation} ({call.code}) left {text!r} {found[text]} times"
    told = {call.answer["runId"] for call in history.of("start_task") if call.ok}
    yield from (
        f"{run} was granted, and nobody was told" for run in runs.keys() - told - record.runs_of_runners
    )
    for call in history.calls:
        if call.repeated not in (None, call.answer):
            yield f"{call.operation}, repeated with its idempotencyKey, gave {call.repeated}"


def no_task_has_two_live_runs(history, record):
    live = {}
    for event in record.of("run.started", *RUN_ENDINGS):
        if event.type == "run.started":
            if event.task_id in live:
                yield f"{event.run_id} began while {live[event.task_id]} was live"
            live[event.task_id] = event.run_id
        elif live.pop(event.task_id, None) != event.run_id:
            yield f"{event.run_id} ended ({event.type}), but was not the live run"


def no_write_comes_from_a_lapsed_lease(history, record):
    yield from _deadlines_by_the_log(record)
    claims = defaultdict(list)
    for call in history.of("start_task"):
        if call.ok:
            claims[call.answer["task"]["id"]].append(call)
    granted = {claim.answer["leaseToken"]: claim for same_task in claims.values() for claim in same_task}
    for write in (call for call in history.of(*HOLDERS_CALLS) if call.ok):
        own = granted[write.arguments["leaseToken"]]
        same_task = claims[own.answer["task"]["id"]]
        if any(own.ended < other.began and other.ended < write.began for other in same_task):
            yield f"{write.operation} on {own.answer['runId']} was accepted after a later claim of its task"


def _deadlines_by_the_log(record):
    events = defaultdict(list)
    for event in record.events:
        events[event.run_id].append(event)
    for run in (event.run_id for event in record.of("run.started")):
        yield from _deadlines_of(run, events[run], record)


def _deadlines_of(run, events, record):
    """Works out afresh how soon and how late a run may end. Its writes must come before, and its expiry after."""
    absences = deque(pairwise(record.uptimes))
    term, soonest, latest, back_at, has_restarted = "lease_seconds", 0, 0, 0, False
    for event in events:
        at = event.created_at
        while absences and min(absences[0][0].missed_at, absences[0][1].began_at) <= at:
            before, after = absences.popleft()
            back_at = after.began_at
            if soonest > before.beat_at + ROUNDING:
                soonest = soonest + back_at - before.beat_at if has_restarted else back_at + SETTINGS[term]
                soonest, has_restarted = min(soonest, back_at + SETTINGS[term]), True
            # The last beat may have been paused before it was written.
            if latest > before.beat_at - (before.missed_at - before.beat_at):
                latest = back_at + SETTINGS[term]
        # A runner's renewals are not in the log.
        if event.type in HOLDERS_EVENTS and at > latest + ROUNDING and run not in record.runs_of_runners:
            yield f"{event.type} on {run} came after its lease had ended"
        if event.type == "run.stale" and at < soonest - ROUNDING:
            yield f"{run} was expired {soonest - at:.3f} s early"
        if event.type in RUN_ENDINGS:
            soonest = latest = 0
            term = None
        elif new_term := NEW_TERMS.get((term, event.type)):
            term, has_restarted = new_term, False
            soonest, latest = at + SETTINGS[term], max(at, back_at) + SETTINGS[term]


def every_outage_is_made_up_for(history, record):
    """The board's own list of its absences, by which the leases were judged, has each that was inflicted."""
    for began, ended in history.outages:
        if not any(one.beat_at <= began and ended <= next.began_at for one, next in pairwise(record.uptimes)):
            yield f"the server did not notice that it was away for {ended - began:.1f} s"


def every_thread_closes_once(history, record):
    """Its sender gets one reply, and nobody is handed a message as new twice."""
    closings = Counter(record.facts("thread.closed", "threadId"))
    new = [message for call in history.of("agent_inbox") for message in call.answer.get("messages", [])]
    turns = [call.answer["turn"] for call in history.of("next_turn") if call.answer.get("turn")]
    seen = new + [message for turn in turns for message in turn["messages"]]
    replies = defaultdict(set)
    for message in seen:
        if message["kind"] == "reply":
            replies[message["threadId"]].add(message["messageId"])
    unread = set(record.unread_replies)
    senders_are_agents = {call.answer["threadId"] for call in history.of("agent_trigger") if call.ok}
    for thread in record.threads:
        if closings[thread.id] != 1:
            yield f"{thread.id} closed {closings[thread.id]} times"
        count = len(replies[thread.id]) or int(thread.id in unread)
        if thread.id in senders_are_agents and count != 1:
            yield f"the sender of {thread.id} got {count} replies"
    for id, times in Counter(message["messageId"] for message in new).items():
        if times > 1:
            yield f"{id} was new {times} times"


def no_approval_is_used_twice(history, record):
    carried = {
        call.answer["runId"]: call.answer["approval"]["approvalId"]
        for call in history.of("start_task")
        if call.answer.get("approval")
    }
    uses = Counter(carried.get(call.arguments["runId"]) for call in history.of("complete_task") if call.ok)
    ended = record.of("approval.used", "approval.lapsed", "approval.withdrawn")
    endings = Counter(event.data["approvalId"] for event in ended)
    for approval in record.facts("approval.granted", "approvalId"):
        if uses[approval] > 1 or endings[approval] > 1:
            yield f"{approval} was used {uses[approval]} times and ended {endings[approval]} times"


def no_step_is_handed_out_twice_unmarked(history, record):
    """Nor does a runner begin a step twice on one approval, marked or not."""
    claimed = [
        call.answer.get("approval")
        for call in history.calls + history.forgotten
        if call.operation == "start_task"
    ]
    begun = [command.approval for command in history.commands_on_steps]
    # A restore forgets an approval, and the person who then gives it again has decided so.
    remembered = set(record.facts("approval.granted", "approvalId"))
    unmarked = Counter(
        approval["step"] if approval["approvalId"] in remembered else approval["approvalId"]
        for approval in claimed + begun
        if approval and not approval["mayBeHalfDone"]
    )
    yield from (
        f"{step} was handed out {times} times unmarked" for step, times in unmarked.items() if times > 1
    )
    for id, times in Counter(approval["approvalId"] for approval in begun).items():
        if times > 1:
            yield f"runners began {id} {times} times"


def no_two_commands_work_at_once(history, record):
    """Once another command has worked on its task, a command never works again."""
    by_task = defaultdict(list)
    for command in history.work:
        by_task[command.task_id].append(command.name)
    for task, names in by_task.items():
        for name, stretches in Counter(name for name, _ in groupby(names)).items():
            if stretches > 1:
                yield f"command {name} worked on {task} beside another"


def no_budget_is_overspent(history, record):
    for tree, threads in Counter(thread.tree_id for thread in record.threads).items():
        if 2 * threads > SETTINGS["run_budget"]:
            yield f"{tree} has {threads} threads"
    for thread in record.threads:
        if thread.depth > MAX_DEPTH:
            yield f"{thread.id} is {thread.depth} deep"


def nothing_is_left_stuck(history, record):
    return record.unfinished


CHECKS = (
    every_call_was_answered,
    no_acknowledged_write_is_lost,
    no_task_has_two_live_runs,
    no_write_comes_from_a_lapsed_lease,
    every_outage_is_made_up_for,
    every_thread_closes_once,
    no_approval_is_used_twice,
    no_step_is_handed_out_twice_unmarked,
    no_two_commands_work_at_once,
    no_budget_is_overspent,
    nothing_is_left_stuck,
)


def violations(history, record):
    """What each check found, under its name. Empty when all hold."""
    return {check.__name__: found for check in CHECKS if (found := list(check(history, record)))}
