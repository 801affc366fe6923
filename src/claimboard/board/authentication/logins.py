"""`claimboard login`: a terminal shows a code, and a person confirms it in a browser.

The terminal is given its token at the start, and the token opens nothing until then. So no page ever holds it, and
the database only its hash.
"""

import re
import secrets
from typing import Annotated, Literal

from pydantic import StringConstraints

from claimboard.board.authentication import credentials, throttle
from claimboard.board.authentication.throttle import Allowance
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Id, Input, Output, Write
from claimboard.board.calls.operations import operation, procedure
from claimboard.board.core import events
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_secret
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.accounts import Login
from claimboard.board.storage.transaction import Caller, Tx

LIFETIME_SECONDS = 600
LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # As RFC 8628 suggests: none looks like another, and they spell no word.
State = Literal["waiting", "confirmed", "denied", "expired"]


class StartLogin(Input):
    # The terminal's own claim, which a person will read.
    machine: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,64}$")]


class Started(Output):
    code: str
    token: str


class GetLogin(Input):
    token: Id


class Progress(Output):
    state: State
    token_id: str | None = None  # By which the terminal can revoke its token.


class DecideLogin(Write):
    code: Id
    confirm: bool


@procedure(Who.STRANGERS)
async def start_login(store: Store, stranger: Caller, args: StartLogin) -> Started:
    address, token = stranger.credential_id, new_secret("cb")
    code = _spelt("".join(secrets.choice(LETTERS) for _ in range(8)))

    def keep(tx: Tx) -> None:
        throttle.charge(tx, Allowance(f"logins from {address}", at_once=20, every_seconds=30))
        asker = {"machine": args.machine, "address": address}
        tx.insert(Login, id=digest(token), code=code, expires_at=tx.now + LIFETIME_SECONDS, **asker)

    await store.write(None, keep)
    return Started(code=code, token=token)


@procedure(Who.STRANGERS)
async def get_login(store: Store, _: Caller, args: GetLogin) -> Progress:
    statement = """SELECT l.state, c.id AS token_id FROM logins l LEFT JOIN credentials c ON c.token_hash = l.id
                   WHERE l.id = :id AND (l.expires_at > :now OR l.state <> 'waiting')"""
    login = await store.read(None, lambda tx: tx.first(statement, id=digest(args.token)))
    return Progress(state=login.state, token_id=login.token_id) if login else Progress(state="expired")


def find(tx: Tx, code: str) -> Login:
    login: Login | None = tx.first(
        "SELECT * FROM logins WHERE code = :code AND expires_at > :now", code=_spelt(code)
    )
    if login is None:
        raise Refusal(
            "not_found",
            "No terminal is waiting with that code. Check it, or run claimboard login again.",
            f"A code lasts {LIFETIME_SECONDS // 60} minutes.",
        )
    return login


@operation(Who.PEOPLE, public=False)
def decide_login(tx: Tx, args: DecideLogin) -> Progress:
    """The first decision stands, and a later one is told of it."""
    login = find(tx, args.code)
    # A login belongs to no workspace yet, so this workspace's lock does not keep another's people out.
    is_first = tx.run(
        "UPDATE logins SET state = :state WHERE id = :id AND state = 'waiting'",
        id=login.id,
        state="confirmed" if args.confirm else "denied",
    )
    if is_first and args.confirm:
        made = credentials.admit(tx, tx.caller.id, login.id, label=f"claimboard login on {login.machine}")
        events.log(tx, "token.created", token_id=made.id, member_id=made.member_id)
    return Progress(state=tx.value("SELECT state FROM logins WHERE id = :id", id=login.id))


def _spelt(typed: str) -> str:
    letters = re.sub("[^A-Z]", "", typed.upper())
    return f"{letters[:4]}-{letters[4:]}"
