"""Sends a receiver what is due for it, and has the database record how that went."""

import time
from functools import partial

import structlog

from claimboard.activities.channels import Gone, Undelivered, chat, mail, push, webhook
from claimboard.activities.fetching import Fetcher
from claimboard.activities.timekeeping import apply, implements
from claimboard.board.notifications import attempts, devices, wording
from claimboard.board.notifications.attempts import Attempt, Batch, Parcel
from claimboard.board.service import Board
from claimboard.workflows.delivery import DeliveryState, deliver
from claimboard.workflows.messages import Subject

# No further send is begun after this, so that the slowest still ends within the workflow's BATCH_TIMEOUT.
BATCH_SECONDS = 3

log = structlog.get_logger()


class Courier:
    def __init__(self, board: Board, fetcher: Fetcher) -> None:
        self._board = board
        self._fetcher = fetcher

    @implements(deliver)
    async def deliver(self, receiver: Subject) -> DeliveryState:
        """Sends first and records afterwards, so a crash in between repeats a delivery and never loses one."""
        batch = await self._board.read(receiver.workspace_id, lambda tx: attempts.next_batch(tx, receiver.id))
        needless, made = (batch.needless, await self._send_in_order(batch)) if batch else ([], [])
        record = partial(attempts.record, needless=needless, attempts=made)
        return await apply(self._board, DeliveryState, receiver, record)

    async def _send_in_order(self, batch: Batch) -> list[Attempt]:
        is_digest = batch.receiver.kind == "email" and batch.parcels
        made: list[Attempt] = []
        deadline = time.monotonic() + BATCH_SECONDS
        for parcels in [batch.parcels] if is_digest else [[parcel] for parcel in batch.parcels]:
            made.append(await self._attempt(batch, parcels))
            if not made[-1].delivered or time.monotonic() > deadline:
                break
        return made

    async def _attempt(self, batch: Batch, parcels: list[Parcel]) -> Attempt:
        ids = [parcel.delivery_id for parcel in parcels]
        try:
            return Attempt(ids, True, await self._send(batch, parcels[0]))
        except Undelivered as error:
            return Attempt(ids, False, str(error), isinstance(error, Gone), error.retry_after)
        except Exception as error:
            # Raised, its words would enter Temporal, and people would see no failure.
            fault = type(error).__name__
            log.warning("a delivery could not be made", receiver=batch.receiver.id, error=fault)
            return Attempt(ids, False, f"It could not be sent ({fault}).")

    async def _send(self, batch: Batch, parcel: Parcel) -> str:
        receiver, settings = batch.receiver, self._board.settings
        if receiver.kind == "webhook":
            return await webhook.send(self._fetcher, receiver, parcel)
        if receiver.kind == "email":
            return await mail.send(settings, batch)
        if receiver.kind == "apprise":
            return await chat.send(settings, receiver, wording.alert(parcel))
        key = await self._board.read(None, devices.signing_key)
        contact = push.contact(settings, batch.email)
        return await push.send(self._fetcher, key, contact, receiver, wording.alert(parcel))
