"""Whether a runner is listening for an agent, which agent_list shows."""

from claimboard.board.calls.waiting import LONGEST_WAIT
from claimboard.board.delegation import threads
from claimboard.board.storage.transaction import Tx

LISTENING_SECONDS = LONGEST_WAIT + 15


def mark(tx: Tx, runner_id: str) -> None:
    """Writes only if the last mark would not outlast a wait."""
    tx.run("DELETE FROM runners WHERE agent_id = :me AND listening_until <= :now AND id <> :id", id=runner_id)
    tx.run(
        """INSERT INTO runners (workspace_id, agent_id, id, listening_until) VALUES (:workspace, :me, :id, :until)
           ON CONFLICT (agent_id, id) DO UPDATE SET listening_until = excluded.listening_until
           WHERE runners.listening_until < excluded.listening_until - 10""",
        id=runner_id,
        until=tx.now + LISTENING_SECONDS,
    )


def describe(tx: Tx, runner_id: str, project: str | None, *, takes_tasks: bool) -> None:
    tx.run(
        """UPDATE runners SET project = :project, takes_tasks = :tasks WHERE agent_id = :me AND id = :id
             AND (coalesce(project, '') <> :name OR takes_tasks <> :tasks)""",
        id=runner_id,
        project=project,
        name=project or "",
        tasks=takes_tasks,
    )


def keep_threads_open(tx: Tx) -> float:
    """For a runner that may start no turn: the gathered results wait for it. Says how soon to call this again."""
    interval = tx.settings.turn_seconds / 3
    threads.renew_all(tx, tx.caller.id, unless_within=interval)
    return interval


def stop(tx: Tx, runner_id: str) -> None:
    tx.run("DELETE FROM runners WHERE agent_id = :me AND id = :id", id=runner_id)
