"""One run: the actors work while faults come one after another; then all is left to settle, and is checked.

The seed fixes the faults' order and the actors' dice. The interleaving is the machine's.
"""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import outbox
from claimboard.board.storage import counters
from claimboard.cli.client import Client
from tests.faults import checker
from tests.faults.actors import Crew
from tests.faults.history import Doors, History
from tests.faults.runners import Runners
from tests.faults.topologies import TOPOLOGIES
from tests.support.receiver import Receiver
from tests.support.waiting import eventually

WORKSPACES = 2
LONGEST_BACKLOG = 600
# The SDK takes a workflow that was paused for a deadlocked one, and tries it again.
EXPECTED_ERROR = "TMPRL1101"
WEBHOOK_EVENT = "approval.granted"


@dataclass
class Report:
    topology: str
    seed: int
    seconds: int
    operations: int
    retried: int
    faults: Counter
    refusals: Counter
    events: Counter
    commands: Counter  # That real runners started, by whether their step was marked as half done.
    sweeper_rescues: int
    violations: dict


def run(
    folder, name, seed, *, operations, faults, seconds, think=0.01, settle_seconds=150, say=lambda _: None
):
    """Goes on until both counts are reached, or `seconds` have passed."""
    started, dice, history = time.monotonic(), random.Random(seed), History()

    def chance():
        return random.Random(dice.random())

    with TOPOLOGIES[name](folder, chance(), history) as system, Receiver() as site:
        system.start()
        board = system.apis[0].board

        def connect(member):
            clients = [system.enter_context(closing(Client(api.url, member.token))) for api in system.apis]
            return Doors(clients, member, chance())

        crews = [Crew(system.apis[0].workspace(), history, connect, chance, site) for _ in range(WORKSPACES)]
        urls = [api.url for api in system.apis]
        runners = Runners(folder / "runners", urls, system.apis[0].workspace(), history, connect, chance)
        crews.append(runners)
        for crew in crews:
            crew.workspace.person.create_webhook(url=f"{site.url}/hook", events=[WEBHOOK_EVENT])
        system.runners, system.actors = runners, [actor for crew in crews for actor in crew.actors]

        def supervise():
            system.supervise()
            runners.supervise()

        inflicted, deadline = Counter(), time.monotonic() + seconds
        with runners, _acting(system.actors, board, think) as one_has_crashed:
            for number, fault in enumerate(schedule(system.FAULTS, faults, chance()), start=1):
                getattr(system, fault)()
                supervise()
                inflicted[fault] += 1
                say(f"{name}: {fault} ({number} of {faults}), {len(history.calls):,} operations")
                enough = max(operations * number / faults, len(history.calls) + operations / faults / 2)
                while len(history.calls) < enough and time.monotonic() < deadline and not one_has_crashed():
                    time.sleep(0.1)
                    supervise()
                if time.monotonic() >= deadline:
                    break

        history.work = runners.work()
        say(f"{name}: settling")
        left = _settle(system, crews, settle_seconds)
        with board.transaction(None, write=False) as tx:
            record, rescues = checker.Record(tx), counters.total(tx, counters.SWEEPER_RESCUES)
    record.unfinished = sorted({*record.unfinished, *left})
    violations = checker.violations(history, record)
    if undelivered := _undelivered(record, site):
        violations["every_webhook_is_delivered"] = undelivered
    if errors := logged_errors(folder):
        violations["no_process_logs_an_error"] = errors
    kinds = [".".join(filter(None, [event.type, event.data.get("outcome")])) for event in record.events]
    return Report(
        topology=name,
        seed=seed,
        seconds=round(time.monotonic() - started),
        operations=len(history.calls),
        retried=sum(call.tries > 1 for call in history.calls),
        faults=inflicted,
        refusals=Counter(call.code for call in history.calls if not call.ok),
        events=Counter(kinds),
        commands=Counter(
            "marked" if command.approval["mayBeHalfDone"] else "unmarked"
            for command in history.commands_on_steps
        ),
        sweeper_rescues=rescues,
        violations=violations,
    )


@contextmanager
def _acting(actors, board, think):
    """The actors work until the block ends, and then raise whatever any of them raised."""
    go, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(actors) + 1) as threads:
        running = [threads.submit(_act, actor, go, stop, think) for actor in actors]
        running.append(threads.submit(_keep_the_pace, board, go, stop))
        try:
            yield lambda: any(thread.done() for thread in running)
        finally:
            stop.set()
    for thread in running:
        thread.result()


def _act(actor, go, stop, think):
    while not stop.wait(actor.chance.uniform(0, 2 * think * actor.PATIENCE)):
        if go.wait(1):
            actor.step()


def _keep_the_pace(board, go, stop):
    """Actors outrun Temporal, and a run in which it never catches up would try the sweeper alone."""
    while not stop.wait(0.5):
        with suppress(Refusal), board.transaction(None, write=False) as tx:
            go.set() if outbox.pending(tx) < LONGEST_BACKLOG else go.clear()


def schedule(kinds, count, chance):
    """Every kind comes once before any comes again."""
    return [kind for _ in range(0, count, len(kinds)) for kind in chance.sample(kinds, len(kinds))][:count]


def _settle(system, crews, seconds):
    """First timers alone must end all that is open. Then people clear the Inbox, and no workflow may remain."""
    api = system.apis[0]

    def in_the_database():
        with api.board.transaction(None, write=False) as tx:
            return checker.unfinished(tx) + ["an outbox entry"] * bool(outbox.pending(tx))

    async def running(temporal):
        listed = [found.id async for found in temporal.list_workflows("ExecutionStatus = 'Running'")]
        states = [await temporal.get_workflow_handle(id).describe() for id in listed if "_" in id]
        return [
            f"workflow: {state.id}" for state in states if state.status == WorkflowExecutionStatus.RUNNING
        ]

    def in_temporal():
        with suppress(RPCError, RuntimeError):
            return in_the_database() or api.temporal(running)
        return ["Temporal does not answer"]

    def what_remains(look):
        with suppress(AssertionError):
            eventually(lambda: system.supervise() or not look(), seconds, every=0.5)
        return look()

    if left := what_remains(in_the_database):
        return left
    for crew in crews:
        crew.actors[0].clear_the_inbox()
    return what_remains(in_temporal)


def _undelivered(record, site):
    heard = b"".join(request.body for request in site.at("/hook")).decode()
    return [id for id in record.facts(WEBHOOK_EVENT, "approvalId") if id not in heard]


def logged_errors(folder):
    logs = [file for file in folder.rglob("*.log") if file.name != "temporal.log"]
    lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
    return [line for line in lines if '"level": "error"' in line and EXPECTED_ERROR not in line]
