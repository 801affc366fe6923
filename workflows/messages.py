"""What workflows are told. Anyone who sees the Temporal UI sees these, so they hold no token and nobody's text.

Running workflows outlive a deploy: give each new field a default, and take no step's name away.
"""

from typing import ClassVar

from pydantic import AwareDatetime, BaseModel

TASK_QUEUE = "claimboard"
# Calls to other people's servers have workers' slots of their own, so that they cannot keep a lease waiting.
OUTSIDE_QUEUE = "claimboard-outside"
# The search attributes.
KEYWORDS = ("ClaimboardWorkspace", "ClaimboardTask", "ClaimboardAgent", "ClaimboardState")

# A field of this type is filled in by the timer of the same name in `board/timers/`.
Deadline = AwareDatetime | None

OTHER_STEP = "change"
COMMON_STEPS = {
    "restart": "The sweeper found no workflow, or the subject was imported.",
    "restore": "The database was restored from a backup.",
    OTHER_STEP: "A step that has no signal of its own. `steps` names it.",
}


class Subject(BaseModel):
    """Which row an activity is to look at."""

    workspace_id: str
    id: str


class State(BaseModel):
    """How a workflow's subject stands in the database. It grants nothing: only the database decides."""

    KIND: ClassVar[str]
    STEPS: ClassVar[dict[str, str]]  # The workflow's signals, and what each means.
    FIRST_STEP: ClassVar[str | None] = None  # The one before which there is no workflow.
    HEARTBEAT_STEPS: ClassVar[frozenset[str]] = frozenset()  # Those that show an agent to be alive.

    id: str
    workspace_id: str
    revision: int
    steps: list[str] = []  # What happened since the workflow was last told, for those who read its history.

    @classmethod
    def deadlines(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.annotation == Deadline]

    def disagrees_with(self, other: "State") -> bool:
        return self.model_dump(exclude={"steps"}) != other.model_dump(exclude={"steps"})

    @property
    def subject(self) -> Subject:
        return Subject(workspace_id=self.workspace_id, id=self.id)

    @property
    def workflow_id(self) -> str:
        return f"{self.KIND}-{self.id}"

    @property
    def signal(self) -> str:
        """The name under which it is sent."""
        return self.steps[-1] if self.steps[-1] in self.STEPS else OTHER_STEP

    @property
    def is_open(self) -> bool:
        return self.waits_for_others or self.moves_on_by_itself

    @property
    def moves_on_by_itself(self) -> bool:
        return self.needs_an_activity or any(getattr(self, name) for name in self.deadlines())

    @property
    def waits_for_others(self) -> bool:
        """A person or an agent has yet to act, whether or not by a deadline."""
        return False

    @property
    def needs_an_activity(self) -> bool:
        """The workflow has work to do now."""
        return False

    @property
    def phase(self) -> str:
        """The word by which the Temporal UI finds and shows it."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        raise NotImplementedError

    @property
    def details(self) -> str:
        """What the Temporal UI shows as the workflow's current details."""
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
