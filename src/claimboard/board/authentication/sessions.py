"""A signed-in browser holds a session key, and a cookie that is a credential of a kind no other door accepts.

A browser sends a host's cookies to all of its ports, so the cookie only reads. Acting takes the key, which the
browser keeps for this origin alone. The cookie is the key's hash, so neither it nor the database gives the key away.
"""

from claimboard.board.authentication import credentials
from claimboard.board.basics.shapes import Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_secret
from claimboard.board.storage.transaction import Tx

KIND = "browser"  # A stored credential of the kind "session" has no key, and opens nothing.
LIFETIME_SECONDS = 30 * 86_400


class SignedIn(Output):
    session_key: str


def cookie_for(key: str) -> str:
    return f"cbc_{digest(key)}"


def start(tx: Tx, person_id: str) -> str:
    """Returns the session's key."""
    key = new_secret("cbk")
    credentials.issue_token(
        tx, person_id, kind=KIND, expires_at=tx.now + LIFETIME_SECONDS, token=cookie_for(key)
    )
    return key


@operation(Who.PEOPLE, public=False)
def sign_out(tx: Tx, args: Write) -> Output:
    tx.run("UPDATE credentials SET revoked_at = :now WHERE id = :id", id=tx.caller.credential_id)
    return Output()


@operation(Who.PEOPLE, public=False)
def sign_out_elsewhere(tx: Tx, args: Write) -> SignedIn:
    return SignedIn(session_key=start_afresh(tx, tx.caller.id))


def start_afresh(tx: Tx, person_id: str) -> str:
    """Ends all of a person's sessions, and starts one."""
    tx.run(
        "UPDATE credentials SET revoked_at = :now WHERE member_id = :id AND kind = :kind AND revoked_at IS NULL",
        id=person_id,
        kind=KIND,
    )
    return start(tx, person_id)
