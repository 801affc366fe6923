"""One run with code: runners land changes while faults come one after another; then all is finished, and checked.

A fault is a step, at which a trap holds a runner, and the harm that is then done.
"""

import itertools
import random
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass

from claimboard.cli.client import Client
from tests.faults.code import checker, evidence
from tests.faults.code.harms import HARMS, SETTINGS, Harms
from tests.faults.code.machines import Machine
from tests.faults.code.people import Lead
from tests.faults.code.site import PROJECT, STEPS, Site
from tests.faults.history import Doors, History
from tests.faults.run import logged_errors
from tests.faults.topologies import TOPOLOGIES
from tests.support.waiting import eventually

FAULTS = list(itertools.product(STEPS, HARMS))
LOOK_SECONDS = 0.5
# How many landings there are for each push from outside, and each drop, that comes at no particular step.
LANDINGS_PER_INTRUSION = 25


@dataclass
class Report:
    topology: str
    seed: int
    seconds: int
    landings: int
    pushes: int  # By Claimboard, to the base.
    outside_pushes: int
    commands: int
    steps: Counter
    harms: Counter
    tasks: Counter
    drops: Counter  # By the answer.
    returns: Counter
    batches: Counter
    turns_taken_over: Counter
    violations: dict


def run(folder, name, seed, *, landings, faults, seconds, runners=3, open_tasks=24, say=lambda _: None):
    """Goes on until there have been `landings` and all of `faults`, or `seconds` have passed."""
    started, dice, history = time.monotonic(), random.Random(seed), History()
    deadline, site, inflicted = started + seconds, Site(folder / "repository"), []

    with TOPOLOGIES[name](folder, random.Random(dice.random()), history, SETTINGS) as system:
        system.start()
        workspace = system.apis[0].workspace()
        person = workspace.person
        person.set_attention_limit(items=100, minutes=1000)
        person.update_project(name=PROJECT, runners=[workspace.agent.id, workspace.rival.id])
        clients = [system.enter_context(closing(Client(api.url, person.token))) for api in system.apis]
        lead = Lead(history, person, Doors(clients, person, dice), dice)
        # An agent's other runner takes over a dead one's turn, while a rival must wait for its lease to end.
        agents = itertools.cycle([workspace.agent, workspace.agent, workspace.rival])
        machines = [
            system.enter_context(Machine(site, number, api.url, agent, concurrency=2))
            for number, api, agent in zip(range(runners), itertools.cycle(system.apis), agents)
        ]
        harms, intrusions = Harms(system, site, machines, lead), 0

        def done():
            return lead.counts().get("done", 0)

        def work_until(condition):
            nonlocal intrusions
            while not condition():
                if time.monotonic() > deadline:
                    return False
                system.supervise()
                lead.keep_open(open_tasks)
                lead.work_on_the_inbox()
                if intrusions < done() // LANDINGS_PER_INTRUSION:
                    intrusions += 1
                    site.push_from_outside()
                    lead.drop_one_that_is_landing()
                with suppress(AssertionError):
                    eventually(condition, LOOK_SECONDS, every=0.1)
            return True

        for number, (step, harm) in enumerate(faults, start=1):
            with closing(site.trap(step)) as trap:
                if not work_until(trap.has_sprung):
                    break
                getattr(harms, harm)(trap)
            inflicted.append((step, harm))
            say(f"{name}: {harm} at {step} {trap.keys} ({number} of {len(faults)}), {done():,} landings")
            work_until(lambda number=number: done() >= landings * number // len(faults))

        say(f"{name}: settling")
        _settle(system, lead, machines)
        with workspace.board.transaction(workspace.id, write=False) as tx:
            seen = evidence.Evidence(tx, site, history)
            batches = Counter(tx.column("SELECT outcome FROM batches"))
            taken_over = Counter(tx.column("SELECT kind FROM turns WHERE stop = 'taken_over'"))
        errors = [complaint for machine in machines for complaint in machine.complaints()]

    violations = checker.violations(seen)
    if errors := errors + logged_errors(folder):
        violations["no_process_logs_an_error"] = errors
    return Report(
        topology=name,
        seed=seed,
        seconds=round(time.monotonic() - started),
        landings=len(seen.landed),
        pushes=len(set(seen.tips[1:]) - seen.outside),
        outside_pushes=len(seen.outside),
        commands=len(site.notes("written")),
        steps=Counter(step for step, _ in inflicted),
        harms=Counter(harm for _, harm in inflicted),
        tasks=Counter(task.status for task in seen.tasks.values()),
        drops=Counter(call.code for call in history.of("update_task")),
        returns=Counter(returned["kind"] for returned in seen.facts("change.returned")),
        batches=batches,
        turns_taken_over=taken_over,
        violations=violations,
    )


def _settle(system, lead, machines, seconds=300):
    """With no new task, the runners must finish all that is open. The checker names whatever they do not."""

    def is_settled():
        system.supervise()
        lead.work_on_the_inbox()
        with system.apis[0].board.transaction(lead.member.caller.workspace_id, write=False) as tx:
            return not evidence.unfinished(tx) and all(machine.has_recovered() for machine in machines)

    with suppress(AssertionError):
        eventually(is_settled, seconds, every=LOOK_SECONDS)
