"""Signing in with a password, and changing it. Hashing is slow on purpose, so it never runs in a transaction."""

import asyncio
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from pydantic import AfterValidator, Field, StringConstraints

from claimboard.board.authentication import sessions, throttle
from claimboard.board.authentication.sessions import SignedIn
from claimboard.board.authentication.throttle import Allowance
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Input
from claimboard.board.calls.operations import procedure
from claimboard.board.core import events, members
from claimboard.board.policy.roles import Who
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.accounts import Password
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Caller, Tx

SHORTEST = 12
_HASHER = PasswordHasher()
# A hash takes 64 MiB, so a crowd of attempts must queue.
_HASHING = ThreadPoolExecutor(1, "password")


def _strong_enough(password: str) -> str:
    if len(password) < SHORTEST or len(set(password)) < 5:
        raise ValueError(f"needs at least {SHORTEST} characters, with some variety. A few words will do.")
    return password


# Keyboards differ in how they compose an accented letter.
Typed = Annotated[
    str, StringConstraints(max_length=1000), AfterValidator(lambda text: unicodedata.normalize("NFKC", text))
]
NewPassword = Annotated[Typed, AfterValidator(_strong_enough)]


class Attempt(Input):
    address: str  # From which the browser calls.


class SignIn(Attempt):
    workspace: str = Field("", max_length=200)
    name: str = Field(max_length=400)
    password: Typed


class ChangePassword(Attempt):
    current: Typed
    password: NewPassword


async def hashed(password: str) -> str:
    return await asyncio.get_running_loop().run_in_executor(_HASHING, _HASHER.hash, password)


def set_password(tx: Tx, person_id: str, hash: str) -> str:
    """Sets a password, ends all that the old one or an older link allowed, and gives a new session."""
    tx.run("DELETE FROM passwords WHERE id = :id", id=person_id)
    tx.insert(Password, id=person_id, hash=hash)
    tx.run(
        "DELETE FROM join_links WHERE workspace_id = :workspace AND purpose = 'password' AND person_id = :id",
        id=person_id,
    )
    events.log(tx, "member.password_set", member_id=person_id)
    return sessions.start_afresh(tx, person_id)


def workspaces_in_use(tx: Tx) -> list[str]:
    """The names of up to two workspaces in which somebody has a password: enough to tell none, one and several."""
    return tx.column(
        """SELECT name FROM workspaces WHERE id IN (
               SELECT min(workspace_id) FROM passwords UNION SELECT max(workspace_id) FROM passwords)"""
    )


@procedure(Who.STRANGERS)
async def sign_in(store: Store, _: Caller, args: SignIn) -> SignedIn:
    """Every failure looks the same, and takes as long, whether or not the person exists."""
    account, stored = await store.read(None, lambda tx: _look_up(tx, args))
    if await _attempt(store, stored, args.password, account, args.address):
        assert stored is not None
        if key := await store.write(stored.workspace_id, lambda tx: _start_if_unchanged(tx, stored)):
            return SignedIn(session_key=key)
    raise Refusal("unauthorized", "That name and password do not match.", "Check them and try again.")


@procedure(Who.PEOPLE)
async def change_password(store: Store, person: Caller, args: ChangePassword) -> SignedIn:
    stored = await store.read(person, lambda tx: tx.find(Password, person.id))
    wrong = Refusal("invalid_argument", "That is not your current password.", "Check it and try again.")
    if not await _attempt(store, stored, args.current, person.id, args.address):
        raise wrong
    new = await hashed(args.password)

    def replace(tx: Tx) -> str:
        if tx.find(Password, person.id) != stored:
            raise wrong
        return set_password(tx, person.id, new)

    return SignedIn(session_key=await store.write(person, replace))


def _look_up(tx: Tx, args: SignIn) -> tuple[str, Password | None]:
    """What the attempt counts against, however the name was spelt, and the password that it must match."""
    in_use = workspaces_in_use(tx)
    workspace = args.workspace.strip() or (in_use[0] if len(in_use) == 1 else members.DEFAULT_WORKSPACE)
    key = members.name_key(" ".join(args.name.split()))
    stored = tx.first(
        """SELECT p.* FROM workspaces w JOIN members m ON m.workspace_id = w.id JOIN passwords p ON p.id = m.id
           WHERE w.name = :name AND m.kind = 'person' AND m.removed_at IS NULL
             AND (m.name_key = :key OR lower(m.email) = :key)
           ORDER BY m.created_at LIMIT 1""",
        name=workspace,
        key=key,
    )
    return f"{workspace} {key}", stored


def _start_if_unchanged(tx: Tx, stored: Password) -> str | None:
    """The password may have been reset, or the person removed, while it was being checked."""
    if tx.find(Password, stored.id) != stored or tx.get(Member, stored.id).removed_at:
        return None
    return sessions.start(tx, stored.id)


async def _attempt(store: Store, stored: Password | None, password: str, account: str, address: str) -> bool:
    """Counted before it is checked, so that attempts made at once are counted too. A right one is refunded."""
    account += f" {stored.hash}" if stored else ""  # Guesses at an earlier password count no longer.
    allowances = (
        Allowance(f"password for {account} from {address}", at_once=5, every_seconds=180),
        # It refills faster than one address can drain it, so that one stranger cannot lock a person out.
        Allowance(f"password for {account}", at_once=30, every_seconds=120),
        Allowance(f"passwords from {address}", at_once=30, every_seconds=20),
    )
    await store.write(None, lambda tx: throttle.charge(tx, *allowances))
    right = await asyncio.get_running_loop().run_in_executor(_HASHING, _matches, stored, password)
    if right:
        await store.write(None, lambda tx: throttle.refund(tx, *allowances))
    return right


def _matches(stored: Password | None, password: str) -> bool:
    if stored is None:
        _HASHER.hash(password)
        return False
    try:
        return _HASHER.verify(stored.hash, password)
    except VerifyMismatchError:
        return False
