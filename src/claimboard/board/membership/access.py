"""Ending a member's access, and freeing the work that they can no longer do."""

from claimboard.board.authentication import tokens
from claimboard.board.authentication.tokens import Token
from claimboard.board.basics.shapes import Id, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import inbox, tasks
from claimboard.board.loop import leases
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.tasks import IS_OPEN, Task
from claimboard.board.storage.transaction import Tx


class RevokeToken(Write):
    token_id: Id


@operation(Who.PEOPLE)
def revoke_token(tx: Tx, args: RevokeToken) -> Token:
    """End a bearer token, or disconnect an OAuth client, from its next call on. The agent and its mail stay. If it
    has no other token, the tasks that it holds are released."""
    revoked = tokens.revoke_listed(tx, args.token_id)
    free_work_of_agents_without_tokens(tx, [revoked.member_id])
    return revoked


def free_work_of_agents_without_tokens(tx: Tx, member_ids: list[str]) -> list[Member]:
    """Returns those of these members."""
    agents: list[Member] = tx.all(
        f"""SELECT * FROM members m
            WHERE id IN :ids AND kind = 'agent' AND removed_at IS NULL AND NOT {tokens.HAS_ONE} ORDER BY name_key""",
        ids=member_ids,
    )
    for agent in agents:
        free_work(tx, agent, f"{agent.name} has no token left.")
    return agents


def free_work(tx: Tx, member: Member, why: str) -> None:
    """What is reserved stays so: work that was meant for one member must not fall to the next agent unseen."""
    for run in tx.all(f"SELECT * FROM runs WHERE agent_id = :id AND {IS_LIVE}", id=member.id):
        leases.give_back(tx, run, tx.get(Task, run.task_id), "released", why, counts=False)
    reserved: list[Task] = tx.all(
        f"SELECT number FROM tasks WHERE reserved_for = :id AND {IS_OPEN} ORDER BY number", id=member.id
    )
    if reserved:
        remedy = "change the reservation" if member.removed_at else "give it one, or change the reservation"
        inbox.notice(tx, f"{why} Nobody can start {tasks.some_keys(reserved)} until you {remedy}.")
