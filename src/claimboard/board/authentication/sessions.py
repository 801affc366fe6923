"""A signed-in browser holds a credential of a kind that no other door accepts."""

from claimboard.board.authentication import credentials
from claimboard.board.basics.shapes import Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.policy.roles import Who
from claimboard.board.storage.transaction import Tx

KIND = "session"
LIFETIME_SECONDS = 30 * 86_400


class SignedIn(Output):
    session: str


def start(tx: Tx, person_id: str) -> str:
    return credentials.issue_token(tx, person_id, kind=KIND, expires_at=tx.now + LIFETIME_SECONDS)[0]


@operation(Who.PEOPLE, public=False)
def sign_out(tx: Tx, args: Write) -> Output:
    tx.run("UPDATE credentials SET revoked_at = :now WHERE id = :id", id=tx.caller.credential_id)
    return Output()


@operation(Who.PEOPLE, public=False)
def sign_out_elsewhere(tx: Tx, args: Write) -> SignedIn:
    return SignedIn(session=start_afresh(tx, tx.caller.id))


def start_afresh(tx: Tx, person_id: str) -> str:
    """Ends all of a person's sessions, and starts one."""
    tx.run(
        "UPDATE credentials SET revoked_at = :now WHERE member_id = :id AND kind = :kind AND revoked_at IS NULL",
        id=person_id,
        kind=KIND,
    )
    return start(tx, person_id)
