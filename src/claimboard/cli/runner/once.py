"""`claimboard run`: one turn, on one task."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

from claimboard.cli.client import Client
from claimboard.cli.output import note
from claimboard.cli.patience import Patient
from claimboard.cli.refusals import Exit
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.signals import LONGEST_BLOCK_SECONDS, on_signal
from claimboard.cli.runner.turn import Program, Turn

CLAIMING_SECONDS = 30


def run_one_task(client: Client, spool: Spool, program: Program, **choice: str) -> int:
    """Gives the exit code: CMD's own, unless it was stopped or its work came too late."""
    spool.deliver_leftovers(client.call)
    patient = Patient(client, seconds=CLAIMING_SECONDS)
    claimed = patient.call("start_turn", **choice, idempotencyKey=str(uuid.uuid4()))
    turn = Turn(client, program, claimed, spool.file(claimed["turnId"], "output"))
    interrupted, signals = threading.Event(), []

    def interrupt(number: int) -> None:
        signals.append(number)
        interrupted.set()
        turn.process.stop("interrupted")

    on_signal(interrupt)
    note(f"Claimed {turn}.")
    delivering = Patient(client, interrupted)
    with ThreadPoolExecutor(1) as pool:  # Which leaves this thread free for the handler, and holding no lock.
        taken = pool.submit(lambda: spool.deliver(turn.take(), delivering.call))
        while not taken.done():
            wait([taken], LONGEST_BLOCK_SECONDS)
    outcome = taken.result()
    note(f"{turn}: {outcome}.")
    match turn.process.stopped_for:
        case None if turn.exit_code or outcome != "lease_lost":
            return turn.exit_code
        case "interrupted":
            return 128 + signals[0]
        case "overran":
            return Exit.TIMED_OUT
        case "too_much_output" | "keeper_died":
            return Exit.FAILED
    return Exit.LEASE_LOST
