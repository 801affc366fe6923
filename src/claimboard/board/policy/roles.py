"""Who may call an operation at all."""

from dataclasses import replace
from enum import StrEnum

from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.storage.transaction import Caller, Role, Tx


class Who(StrEnum):
    """Each operation is declared for one of these."""

    ANYONE = "agents and people"
    AGENTS = "agents"
    RUNNERS = "runners"
    PEOPLE = "people"
    OWNER = "the owner"
    STRANGERS = "strangers"


ROLES = {
    Who.ANYONE: {Role.OWNER, Role.PERSON, Role.AGENT, Role.TURN, Role.MODEL},
    Who.AGENTS: {Role.AGENT, Role.TURN},
    Who.RUNNERS: {Role.AGENT},
    Who.PEOPLE: {Role.OWNER, Role.PERSON},
    Who.OWNER: {Role.OWNER},
    Who.STRANGERS: {Role.STRANGER},
}


def is_among(caller: Caller, who: Who) -> bool:
    return caller.role in ROLES[who]


def admit(caller: Caller, who: Who, operation: str) -> None:
    if not is_among(caller, who):
        hint = (
            "Use an agent's own token, outside any turn." if who is Who.RUNNERS else f"Leave this to {who}."
        )
        raise forbidden(f"Only {who} may call {operation}.", hint)


def over_mcp(caller: Caller) -> Caller:
    """A model is at the keyboard, so a person's token brings no person's rights."""
    return replace(caller, role=Role.MODEL) if caller.is_person else caller


def confirm(tx: Tx, *, may_have_waited: bool) -> None:
    """A call that waits may outlive its token, and a turn's token is only as good as its runner's."""
    if tx.caller.is_turn:
        whose = "(SELECT runner_credential_id FROM turns WHERE credential_id = :id AND ended_at IS NULL)"
    elif may_have_waited:
        whose = ":id"
    else:
        return
    good = (
        "credentials c JOIN members m ON m.id = c.member_id AND c.revoked_at IS NULL AND m.removed_at IS NULL"
    )
    if not tx.value(f"SELECT 1 FROM {good} WHERE c.id = {whose}", id=tx.caller.credential_id):
        raise Refusal("unauthorized", "This token was revoked, or its turn has ended.", "Stop using it.")
