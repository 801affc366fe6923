"""Threads between agents, their trees and mailboxes, and the turns in which runners work on them."""

from sqlmodel import Field

from claimboard.board.storage.tables.columns import NEVER_REUSE_IDS, Owned, index, serial


class AgentProfile(Owned, table=True):
    """What is known of an agent beyond its name. The row is made when there is first something to know."""

    __tablename__ = "agent_profiles"

    id: str = Field(primary_key=True, foreign_key="members.id")
    attended: bool = False
    last_seen_at: float | None = None
    # The message last handed to it outside a runner, whose turn it is in until `turn_ends_at`.
    turn_thread_id: str | None = None
    turn_kind: str | None = None
    turn_ends_at: float | None = None
    description: str = ""


class Tree(Owned, table=True):
    __tablename__ = "trees"
    __table_args__ = (
        index("trees_by_workspace", "workspace_id", "id"),
        index("trees_by_starter", "started_by", "created_at", where="NOT from_person"),
        index("trees_by_notice", "notice_id", where="notice_id IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    started_by: str = Field(foreign_key="members.id")
    from_person: bool  # A person's message or task began it, so it is not one of an agent's trees per hour.
    task_id: str | None = Field(None, foreign_key="tasks.id")
    budget: int
    spent: int = 0
    # The notice that the budget has run out, and the agent that was refused, until a person adds to it.
    notice_id: str | None = Field(None, foreign_key="inbox_items.id")
    refused_id: str | None = Field(None, foreign_key="members.id")
    created_at: float
    cancelled_at: float | None = None


class TreeTask(Owned, table=True):
    """A task that was created in a runner's turn."""

    __tablename__ = "tree_tasks"
    __table_args__ = (index("tree_tasks_by_tree", "tree_id"),)

    id: str = Field(primary_key=True, foreign_key="tasks.id")
    tree_id: str = Field(foreign_key="trees.id")
    depth: int  # Of a trigger that is made while working on it.


class Thread(Owned, table=True):
    __tablename__ = "threads"
    __table_args__ = (
        index("threads_by_workspace", "workspace_id", "id"),
        index("threads_by_tree", "tree_id", "id"),
        index("threads_by_sender", "sender_id", "id"),
        index("threads_by_recipient", "recipient_id", "id"),
        index("threads_by_parent", "parent_id", "closed_at", where="parent_id IS NOT NULL"),
        index("threads_by_task", "task_id", "id", where="task_id IS NOT NULL"),
        index("threads_by_notice", "notice_id", where="notice_id IS NOT NULL"),
        index("threads_by_deadline", "workspace_id", "expires_at", where="expires_at IS NOT NULL"),
        index("threads_by_holder", "holder", where="holder IS NOT NULL"),
        index("open_threads", "workspace_id", "tree_id", where="closed_at IS NULL"),
        index("open_threads_by_id", "id", "workspace_id", where="closed_at IS NULL"),
    )

    id: str = Field(primary_key=True)
    tree_id: str = Field(foreign_key="trees.id")
    parent_id: str | None = Field(None, foreign_key="threads.id")
    depth: int
    sender_id: str = Field(foreign_key="members.id")
    recipient_id: str = Field(foreign_key="members.id")
    task_id: str | None = Field(None, foreign_key="tasks.id")
    mentioned: bool = False  # It began as a comment, so its answer becomes one.
    gathered: bool = False  # Its parent waits for it.
    state: str = "queued"  # Then working, and then an outcome.
    # For the pickup, then for the turn. None once closed, while deferred, or if it may queue for ever.
    expires_at: float | None = None
    restarts: int = 0  # How often in a row the server's return has extended its term.
    holder: str | None = None  # The credential that took it, or the agent's id if one of its runners did.
    term: int = 0  # Rises each time the turn's timer starts.
    revision: int = 0
    notice_id: str | None = Field(None, foreign_key="inbox_items.id")
    created_at: float
    picked_up_at: float | None = None
    closed_at: float | None = None
    text: str
    result: str | None = None
    late_result: str | None = None


class Message(Owned, table=True):
    """A thread's request or reply, for as long as it is unfinished. Its text is on the thread."""

    __tablename__ = "messages"
    __table_args__ = (
        # Prevents a thread from being delivered, or answered, twice.
        index("one_message_each_way", "thread_id", "kind", unique=True),
        index("mailboxes", "recipient_id", "state", "id"),
        index("messages_by_purpose", "for_thread_id", where="for_thread_id IS NOT NULL"),
        index("messages_by_turn", "turn_id", where="turn_id IS NOT NULL"),
        NEVER_REUSE_IDS,
    )

    id: int = serial()
    recipient_id: str = Field(foreign_key="members.id")
    thread_id: str = Field(foreign_key="threads.id")
    kind: str  # request or reply
    # held (until the other gathered results are in), new, pending, or retry (pending, and for the next runner)
    state: str = "new"
    # The recipient's own thread, which the turn on this message is to answer.
    for_thread_id: str | None = Field(None, foreign_key="threads.id")
    turn_id: str | None = Field(None, foreign_key="turns.id")
    failures: int = 0


class Turn(Owned, table=True):
    """One start of a runner's command, one verification, or one try at a batch."""

    __tablename__ = "turns"
    __table_args__ = (
        index("turns_by_credential", "credential_id", unique=True),
        index("live_turns", "agent_id", "id", where="ended_at IS NULL"),
        index("ended_turns", "ended_at", where="ended_at IS NOT NULL"),
        index("turns_by_run", "run_id", "id", where="run_id IS NOT NULL"),
        index("turns_by_log", "log_id", "id", where="log_id IS NOT NULL"),
        index("live_turns_by_project", "project_id", where="project_id IS NOT NULL AND ended_at IS NULL"),
        # Prevents two runners from verifying one change, or landing one batch.
        index(
            "one_live_turn_per_job", "job_id", where="job_id IS NOT NULL AND ended_at IS NULL", unique=True
        ),
        # Prevents two commands from working on one run.
        index(
            "one_live_turn_per_run", "run_id", where="run_id IS NOT NULL AND ended_at IS NULL", unique=True
        ),
    )

    id: str = Field(primary_key=True)
    agent_id: str = Field(foreign_key="members.id")
    kind: str  # request, reply, task, verify or land
    attempt: int = 1
    runner_id: str | None = None  # None for a single run, which no other runner takes up.
    credential_id: str
    runner_credential_id: str
    thread_id: str | None = Field(None, foreign_key="threads.id")  # What its output answers.
    run_id: str | None = Field(None, foreign_key="runs.id")
    # Where a trigger made in it goes. A task's turn gets its tree when it first needs one.
    tree_id: str | None = Field(None, foreign_key="trees.id")
    parent_id: str | None = Field(None, foreign_key="threads.id")
    depth: int = 1
    lapses_at: float
    doubted: bool = False
    created_at: float
    ended_at: float | None = None
    stop: str | None = None  # Why the server ended it.
    outcome: str | None = None  # What came of the runner's report of its end.
    log_id: str | None = None  # The log that it writes to. See core/logs.py.
    logged: int = 0  # The number of its last call to append_log.
    project_id: str | None = None  # With a job.
    job_id: str | None = None  # The change that it verifies, or the batch that it lands.
    troubled_at: float | None = None  # Since when its runner has been unable to push what it left.
    noticed: bool = False  # People have been told of that.


class Runner(Owned, table=True):
    __tablename__ = "runners"
    __table_args__ = (index("runners_by_workspace", "workspace_id", "listening_until"),)

    agent_id: str = Field(primary_key=True, foreign_key="members.id")
    id: str = Field(primary_key=True)
    listening_until: float
    failures: int = 0  # Turns in a row that did not finish.
    resumes_at: float = 0  # It is given no turn until then.
    reported: bool = False  # People have been told of these failures.
    trouble: str | None = None
    project: str | None = None  # The one to which it keeps.
    takes_tasks: bool = False
