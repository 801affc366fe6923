"""`claimboard run`: one turn, on one task."""

import uuid
from concurrent.futures import ThreadPoolExecutor, wait

from claimboard.cli.output import note
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Exit, Refused
from claimboard.cli.runner.signals import LONGEST_BLOCK_SECONDS, on_signal
from claimboard.cli.runner.workshop import Errand, Workshop

CLAIMING_SECONDS = 30


def run_one_task(workshop: Workshop, **choice: str) -> int:
    """Gives the exit code: CMD's own, unless it was stopped or its work came too late."""
    workshop.recover(workshop.client.call)
    claimed = _start_turn(workshop, **choice)
    turn = workshop.turn(claimed)
    errands: list[Errand] = [turn]
    signals = []

    def interrupt(number: int) -> None:
        signals.append(number)
        workshop.stopping.set()
        errands[-1].lease.stop("interrupted")

    on_signal(interrupt)
    note(f"Claimed {turn}.")
    outcome = _see_through(workshop, turn)
    if workshop.repository and outcome in ("completed", "closed") and not signals:
        if handed := _own_verification(workshop, claimed["claim"]["task"]["key"]):
            errands.append(workshop.errand(handed))
            _see_through(workshop, errands[-1])
        if signals:
            return 128 + signals[0]
    match turn.stopped_for:
        case None if turn.exit_code or outcome != "lease_lost":
            return turn.exit_code
        case "interrupted":
            return 128 + signals[0]
        case "overran" | "stalled":
            return Exit.TIMED_OUT
        case "too_much_output" | "keeper_died":
            return Exit.FAILED
    return Exit.LEASE_LOST


def _start_turn(workshop: Workshop, **which: object) -> Json:
    patient = Patient(workshop.client, workshop.stopping, CLAIMING_SECONDS)
    within = {"repository": workshop.repository} if workshop.repository else {}
    handed: Json = patient.call("start_turn", **which, **within, idempotencyKey=str(uuid.uuid4()))
    return handed


def _own_verification(workshop: Workshop, key: str) -> Json | None:
    try:
        return _start_turn(workshop, id=key, verify=True)
    except Refused as refused:
        if refused.code != "nothing_ready":
            note(f"{key} is left for another runner to verify. {refused.body['message']}")
        return None


def _see_through(workshop: Workshop, errand: Errand) -> str:
    if workshop.stopping.is_set():
        errand.lease.stop("interrupted")
    with ThreadPoolExecutor(1) as pool:  # Which leaves this thread free for the handler, and holding no lock.
        taken = pool.submit(errand.see_through, Patient(workshop.client, workshop.stopping).call)
        while not taken.done():
            wait([taken], LONGEST_BLOCK_SECONDS)
    note(f"{errand}: {taken.result()}.")
    return taken.result()
