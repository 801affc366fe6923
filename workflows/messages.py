"""What workflows are told. Anyone who sees the Temporal UI sees these, so they hold no token and nobody's text.

Running workflows outlive a deploy: add only fields that have a default.
"""

from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel

TASK_QUEUE = "claimboard"
# Calls to other people's servers have workers' slots of their own, so that they cannot keep a lease waiting.
OUTSIDE_QUEUE = "claimboard-outside"
# The search attributes.
KEYWORDS = ("ClaimboardWorkspace", "ClaimboardTask", "ClaimboardAgent", "ClaimboardState")


class Subject(BaseModel):
    """Which row an activity is to look at."""

    workspace_id: str
    id: str


class State(BaseModel):
    """How a workflow's subject stands in the database. It grants nothing: only the database decides."""

    KIND: ClassVar[str]
    FIRST_STEP: ClassVar[str | None] = None  # The one before which there is no workflow.
    HEARTBEAT_STEPS: ClassVar[frozenset[str]] = frozenset()  # Those that show an agent to be alive.

    id: str
    workspace_id: str
    revision: int
    steps: list[str] = []  # What happened since the workflow was last told, for those who read its history.

    @property
    def subject(self) -> Subject:
        return Subject(workspace_id=self.workspace_id, id=self.id)

    @property
    def workflow_id(self) -> str:
        return f"{self.KIND}-{self.id}"

    @property
    def is_open(self) -> bool:
        raise NotImplementedError

    @property
    def waits_without_deadline(self) -> bool:
        """Only a signal would move it on."""
        return False

    @property
    def phase(self) -> str:
        """The word by which the Temporal UI finds and shows it."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        raise NotImplementedError

    @property
    def searchable(self) -> dict[str, str]:
        """Search attributes that never change, by name."""
        return {}

    @property
    def heartbeat_id(self) -> str | None:
        """The activity that must be heartbeated while the subject is being worked on."""
        return None

    @property
    def finished_heartbeat_id(self) -> str | None:
        """The activity that the latest steps have made needless, in a workflow that goes on."""
        return None


class ClaimState(State):
    KIND = "claim"
    FIRST_STEP = "claim"
    HEARTBEAT_STEPS = frozenset({"progress", "return", "resume"})

    task_key: str
    agent_id: str
    attempt: int
    run_state: str
    task_status: str
    lease_term: int = 0  # Rises with each hold, after which the lease is a new activity.
    lease_expires_at: datetime | None = None
    hold_expires_at: datetime | None = None
    verifying: bool = False
    in_inbox: list[str] = []
    remind_at: datetime | None = None
    later_until: datetime | None = None
    approved: bool = False
    approval_expires_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.run_state in ("active", "held") or self.verifying or self.approved or bool(self.in_inbox)

    @property
    def waits_without_deadline(self) -> bool:
        timers = (self.hold_expires_at, self.remind_at, self.later_until, self.approval_expires_at)
        return self.is_open and not (self.lease_expires_at or self.verifying or any(timers))

    @property
    def phase(self) -> str:
        if self.run_state in ("active", "held") or not self.is_open:
            return self.run_state
        if self.verifying:
            return "verifying"
        return "approved" if self.approved else self.in_inbox[-1]

    @property
    def summary(self) -> str:
        return f"{self.task_key}, attempt {self.attempt}"

    @property
    def searchable(self) -> dict[str, str]:
        return {"ClaimboardTask": self.task_key, "ClaimboardAgent": self.agent_id}

    @property
    def heartbeat_id(self) -> str | None:
        return f"lease-{self.lease_term + 1}" if self.lease_expires_at else None

    @property
    def finished_heartbeat_id(self) -> str | None:
        if "question" in self.steps:
            return f"lease-{self.lease_term}"
        if self.is_open and {"completion", "release"} & {*self.steps}:
            return f"lease-{self.lease_term + 1}"
        return None


class ThreadState(State):
    KIND = "thread"
    FIRST_STEP = "request"
    HEARTBEAT_STEPS = frozenset({"working"})

    state: str
    sender_id: str
    recipient_id: str
    tree_id: str
    depth: int
    task_key: str | None = None
    term: int = 0  # Rises after each deferral, when the turn is a new activity.
    expires_at: datetime | None = None

    def deadline_while(self, state: str) -> datetime | None:
        return self.expires_at if self.state == state else None

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "working")

    @property
    def waits_without_deadline(self) -> bool:
        return self.is_open and self.expires_at is None

    @property
    def phase(self) -> str:
        return "deferred" if self.state == "working" and self.expires_at is None else self.state

    @property
    def summary(self) -> str:
        return f"Request at depth {self.depth} of {self.tree_id}"

    @property
    def searchable(self) -> dict[str, str]:
        task = {"ClaimboardTask": self.task_key} if self.task_key else {}
        return {"ClaimboardAgent": self.recipient_id, **task}

    @property
    def heartbeat_id(self) -> str | None:
        return f"turn-{self.term}" if self.deadline_while("working") else None
