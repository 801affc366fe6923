"""Which of a workspace's idle runners may find a task. It follows `task_turns.claim_next`, which decides."""

from collections import defaultdict
from typing import NamedTuple

from claimboard.board.core import attention, ready_queue
from claimboard.board.runners.task_turns import IS_BETWEEN_TURNS
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.transaction import Tx


class Interest(NamedTuple):
    agent_id: str
    project: str | None
    label: str | None


def hopeful(tx: Tx, interests: set[Interest]) -> set[Interest]:
    may_return = set(
        tx.column(
            f"""SELECT agent_id FROM runs
                WHERE workspace_id = :workspace AND {IS_LIVE} AND state = 'active' AND {IS_BETWEEN_TURNS}"""
        )
    )
    people_are_behind = attention.measure(tx).full
    agents_within = defaultdict(list)
    for interest in interests:
        agents_within[interest.project, interest.label].append(interest.agent_id)
    return {interest for interest in interests if interest.agent_id in may_return} | {
        Interest(agent_id, *within)
        for within, agent_ids in agents_within.items()
        for agent_id in ready_queue.offered_to(tx, agent_ids, *within, people_are_behind=people_are_behind)
    }
