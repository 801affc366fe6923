"""Carries out a plan of any size, all or nothing, in transactions so short that agents keep being served.

The batches are first stored out of sight. One commit then accepts the import. Before it, a crash leaves the
board untouched; after it, whichever server finds the import unattended finishes it.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

from claimboard.board.basics.shapes import Output
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.imports import ABANDONED_SECONDS, IS_UNFINISHED, Import, ImportBatch
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.transfer.importing import batches
from claimboard.board.transfer.importing.batches import Outcome
from claimboard.board.transfer.importing.plans import Plan, Report

UNATTENDED_SECONDS = 3
STAGED_AT_ONCE = 5
# The share of a batch's time for which the lock is then left free. Other processes, such as the relay,
# do not queue for SQLite's lock, and get it only by finding it free.
REST = 0.5


class Progress(Output):
    done: int
    total: int


async def carry_out(store: Store, caller: Caller, plan: Plan) -> AsyncIterator[Progress | Report]:
    """The first Progress means that the import was accepted. The Report comes last."""
    if plan.report.dry_run or not plan.batches:
        yield plan.report
        return
    outcome = Outcome(person_id=caller.id, format=plan.report.format)
    id = await store.write(caller, partial(_begin, outcome))
    for start in range(plan.opening, len(plan.batches), STAGED_AT_ONCE):
        await _write_and_rest(
            store, caller, partial(_stage, id, plan.batches[start : start + STAGED_AT_ONCE])
        )
    await store.write(caller, partial(_accept, id, plan.batches[: plan.opening]))
    done = plan.opening
    yield Progress(done=done, total=len(plan.batches))
    while await _write_and_rest(store, caller, partial(_advance, id)):
        done += 1
        yield Progress(done=done, total=len(plan.batches))
    finished = await store.read(caller, lambda tx: tx.get(Import, id))
    yield Outcome.model_validate_json(finished.outcome).complete(plan.report)


async def settle_unattended(store: Store) -> None:
    """Finishes accepted imports whose request or server has gone, and clears away those never accepted."""
    for unfinished in await store.read(None, _unattended):
        step = _advance if unfinished.state == "accepted" else _discard
        while await _write_and_rest(store, unfinished.workspace_id, partial(step, unfinished.id)):
            pass


async def _write_and_rest(store: Store, scope: Caller | str, step: partial[bool]) -> bool:
    def timed(tx: Tx) -> tuple[bool, float]:
        started = time.monotonic()
        return step(tx), time.monotonic() - started

    more, took = await store.write(scope, timed)
    await asyncio.sleep(took * REST)
    return more


def _begin(outcome: Outcome, tx: Tx) -> str:
    fields = {"created_by": outcome.person_id, "touched_at": tx.now, "outcome": outcome.model_dump_json()}
    return str(tx.insert(Import, id=new_id("imp"), **fields).id)


def _stage(id: str, bodies: list[str], tx: Tx) -> bool:
    tx.update(Import, _still_staging(tx, id), touched_at=tx.now)
    tx.insert_many(ImportBatch, [{"import_id": id, "body": body} for body in bodies])
    return True


def _accept(id: str, opening: list[str], tx: Tx) -> None:
    _apply(tx, _still_staging(tx, id), opening)


def _still_staging(tx: Tx, id: str) -> Import:
    current = tx.get(Import, id)
    assert current.state == "staging", "the import stalled for so long that it was given up"
    return current


def _advance(id: str, tx: Tx) -> bool:
    """Applies the next batch. False once there is none left."""
    current = tx.get(Import, id)
    body = _take_batch(tx, id)
    if body is not None:
        _apply(tx, current, [body])
    elif current.state == "accepted":
        Outcome.model_validate_json(current.outcome).announce(tx)
        tx.update(Import, current, state="done")
    return body is not None


def _apply(tx: Tx, current: Import, bodies: list[str]) -> None:
    outcome = Outcome.model_validate_json(current.outcome)
    for body in bodies:
        batches.apply(tx, outcome, body)
    tx.update(Import, current, state="accepted", touched_at=tx.now, outcome=outcome.model_dump_json())


def _discard(id: str, tx: Tx) -> bool:
    current = tx.find(Import, id)
    if current is None or current.state not in ("staging", "abandoned"):
        return False
    tx.update(Import, current, state="abandoned")
    if _take_batch(tx, id) is None:
        tx.run("DELETE FROM imports WHERE id = :id", id=id)
    return True


def _take_batch(tx: Tx, id: str) -> str | None:
    body: str | None = tx.value(
        """DELETE FROM import_batches WHERE id = (SELECT min(id) FROM import_batches WHERE import_id = :id)
           RETURNING body""",
        id=id,
    )
    return body


def _unattended(tx: Tx) -> list[Import]:
    return tx.all(
        f"""SELECT * FROM imports WHERE {IS_UNFINISHED} AND touched_at < :unattended
              AND (state = 'accepted' OR touched_at < :abandoned) ORDER BY touched_at LIMIT 20""",
        unattended=tx.now - UNATTENDED_SECONDS,
        abandoned=tx.now - ABANDONED_SECONDS,
    )
