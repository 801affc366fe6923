"""The turns that run no CMD: verifying a change, and landing a batch."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

from claimboard.cli.output import one_line
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.repository import landing, verifying
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.diffs import readable
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.memory import Memory
from claimboard.cli.repository.trees import Trees
from claimboard.cli.repository.verifier import Verifier
from claimboard.cli.runner.lease import Lease, Stopped
from claimboard.cli.runner.masking import Mask

LONGEST_LOG = 10_000
Call = Callable[..., Any]
OUTCOMES = {
    "failed": "`verify` failed",
    "base_fails": "`verify` fails on the base by itself",
    "again": "it will be tried again",
    "refused": "the push was refused",
    "checkout": "the checkout is in the way",
    "rewritten": "the base's history was rewritten",
}


def take(turn: Json, call: Call, clone: Clone, trees: Trees, lease: Lease, spare: int = 0) -> str:
    """Does the job and reports it, while the caller keeps the lease. Gives a few words on how it went."""
    verifier = Verifier(trees, lease, _memory(clone), spare)
    try:
        return (_verify if turn["kind"] == "verify" else _land)(turn, call, verifier)
    except (Stopped, GitError, Refused, OSError) as error:
        why = _log(clone, error.body["message"] if isinstance(error, Refused) else str(error))
        ending = "stopped" if lease.stopped_for or isinstance(error, Stopped) else "crashed"
        call("end_turn", turnId=turn["turnId"], ending=ending, output=why)
        return one_line(why).rstrip(".")


def _verify(turn: Json, call: Call, verifier: Verifier) -> str:
    report = verifying.verify(verifier, turn["verification"])
    report["log"] = _log(verifier.clone, report["log"])
    answer = call("report_verification", turnId=turn["turnId"], **report)
    return f"{report['result']}, {answer['outcome']}".replace("_", " ")


def _land(turn: Json, call: Call, verifier: Verifier) -> str:
    def clear(tip: str) -> Json:
        verifier.lease.check()
        answer: Json = call("clear_landing", turnId=turn["turnId"], tip=tip)
        return answer

    report = landing.land(verifier, turn["batch"], clear)
    report["log"] = _log(verifier.clone, report["log"])
    call("report_landing", turnId=turn["turnId"], **report)

    def among(which: str) -> list[Json]:
        receipts = {each["receiptId"] for each in report.get(which, ())}
        return [change for change in turn["batch"]["changes"] if change["receiptId"] in receipts]

    words = [OUTCOMES[report["outcome"]]] if report["outcome"] in OUTCOMES else []
    for which, what in (("landed", "landed"), ("conflicts", "sent back")):
        if keys := ", ".join(change["key"] for change in among(which)):
            words.append(f"{keys} {what}")
    try:
        landing.remove_branches(verifier.clone, among("landed"))
    except GitError as error:
        words.append(f"their branches remain ({_log(verifier.clone, str(error))})")
    return one_line("; ".join(words) or "nothing to land")


@cache
def _memory(_: Clone) -> Memory:
    return Memory()


def _log(clone: Clone, text: str) -> str:
    """Git's messages may hold an address with its password."""
    mask = Mask([*os.environ.items(), ("remote", clone.checkout.address)])
    return mask.hide(readable(text).encode())[-LONGEST_LOG:]
