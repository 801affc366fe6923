"""The activity through which a landing queue offers a batch to runners."""

from claimboard.activities.timekeeping import Activity, apply, implements
from claimboard.board.code import batches
from claimboard.board.service import Board
from claimboard.workflows.landing import LandingState, Offer, offer_batch


def offering(board: Board) -> Activity:
    @implements(offer_batch)
    async def offer(asked: Offer) -> LandingState:
        return await apply(board, LandingState, asked, lambda tx, id: batches.offer(tx, id, asked.most))

    return offer
