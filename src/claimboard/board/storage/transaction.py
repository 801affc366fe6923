"""What every rule is handed: one transaction, in one workspace, at one moment, for one caller."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from typing import Any, TypeVar

from sqlmodel import SQLModel

from claimboard.board.basics.settings import Settings
from claimboard.board.storage.sql import Dialect, Sql
from claimboard.board.storage.tables.members import Workspace

TableT = TypeVar("TableT", bound=SQLModel)


class Role(Enum):
    """What a caller is. policy/ says what each may do."""

    OWNER = auto()
    PERSON = auto()
    AGENT = auto()  # With a token of its own, as a runner has.
    TURN = auto()  # A runner's command, with the token of its turn.
    MODEL = auto()  # A model that was given a person's token.
    STRANGER = auto()  # A browser that has not signed in.


@dataclass(frozen=True)
class Caller:
    id: str
    workspace_id: str
    name: str
    role: Role
    credential_id: str

    @classmethod
    def stranger(cls, address: str) -> "Caller":
        """The address stands in for a credential, so that the rate limit tells strangers apart."""
        return cls(id="", workspace_id="", name="", role=Role.STRANGER, credential_id=address)

    # These two say who acted, for the record and for the rules. What a caller may do is for the policy to say.
    @property
    def is_person(self) -> bool:
        return self.role in (Role.OWNER, Role.PERSON)

    @property
    def is_turn(self) -> bool:
        return self.role is Role.TURN


class Tx(Sql):
    """Every statement may use `:workspace`, `:now` and `:me`, the caller's id."""

    now: float

    def __init__(self, cursor: Any, dialect: Dialect, settings: Settings, caller: Caller | None) -> None:
        super().__init__(cursor, dialect)
        self.settings = settings
        self.actor_id = caller.id if caller else None
        self.topics: set[str] = set()
        self.has_kept_work = False
        # Set by an activity, whose result tells this workflow all that a signal would.
        self.answering: str | None = None
        # Work that is too long for one transaction. After the commit it is run in further ones, until it gives False.
        self.sequel: Callable[[Tx], bool] | None = None
        self._caller = caller
        self._names: dict[str, str] = {}

    def enter(self, workspace_id: str | None, now: float) -> None:
        self.now = now
        self._entered = time.monotonic()
        self._bound = {"workspace": workspace_id, "now": now, "me": self.actor_id}

    @property
    def age(self) -> float:
        """In real seconds. For a write, that is how long it has held the lock."""
        return time.monotonic() - self._entered

    @property
    def caller(self) -> Caller:
        assert self._caller is not None, "this rule runs only in a call"
        return self._caller

    @property
    def workspace_id(self) -> str:
        return str(self._bound["workspace"])

    @cached_property
    def workspace(self) -> Workspace:
        workspace: Workspace = self.first("SELECT * FROM workspaces WHERE id = :workspace")
        return workspace

    def find(self, table: type[TableT], id: object) -> TableT | None:
        """The row with this id, if it is in this workspace."""
        statement = f"SELECT * FROM {table.__tablename__} WHERE id = :id AND workspace_id = :workspace"
        row: TableT | None = self.first(statement, id=id)
        return row

    def get(self, table: type[TableT], id: object) -> TableT:
        """The row that another row refers to."""
        row = self.find(table, id)
        assert row is not None, f"{table.__tablename__} has no row {id}"
        return row

    def name_of(self, member_id: str | None) -> str | None:
        if member_id is None:
            return None
        if member_id not in self._names:
            self._names[member_id] = self.value("SELECT name FROM members WHERE id = :id", id=member_id)
        return self._names[member_id]

    def keep_work_so_far(self) -> None:
        """What was written up to here is committed even if the call is then refused."""
        self.run("SAVEPOINT kept")
        self.has_kept_work = True

    def wake(self, topic: str) -> None:
        """Wakes those who listen to `topic` once this transaction commits."""
        self.topics.add(topic)

    def _filled_in(self, table: type[SQLModel]) -> dict[str, Any]:
        return {column: self._bound[name] for column, name in _automatic_columns(table)}


@cache
def _automatic_columns(table: type[SQLModel]) -> list[tuple[str, str]]:
    pairs = [("workspace_id", "workspace"), ("created_at", "now")]
    return [(column, name) for column, name in pairs if column in table.model_fields]
