"""What the table declarations share."""

from typing import Any

from sqlalchemy import BigInteger, CheckConstraint, Column, Index, Integer, text
from sqlmodel import Field, SQLModel

SQLModel.metadata.naming_convention = {
    "pk": "%(table_name)s_pk",
    "fk": "%(table_name)s_%(column_0_name)s_fk",
    "uq": "%(table_name)s_%(column_0_name)s_uq",
}
# SQLite would otherwise give the id of a deleted last row to the next one.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class Owned(SQLModel):
    """A row that belongs to one workspace. `Tx.insert` fills this in, and `created_at` too."""

    workspace_id: str = Field(foreign_key="workspaces.id")


def serial() -> Any:
    kind = BigInteger().with_variant(Integer, "sqlite")
    return Field(None, sa_column=Column(kind, primary_key=True, autoincrement=True))


def secret_column(*default: Any, unique: bool = False) -> Any:
    """A column that holds a secret, or its hash. No export has it."""
    return Field(*default, unique=unique, sa_column_kwargs={"info": {"secret": True}})


def is_secret(column: Column[Any]) -> bool:
    return bool(column.info.get("secret"))


def guarded_column(default: Any) -> Any:
    """A column that has one writer. `Sql.update` refuses it, and that writer calls `Sql.update_guarded`."""
    return Field(default, sa_column_kwargs={"info": {"guarded": True}})


def one_of(name: str, column: str, values: tuple[str, ...]) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, values))})", name)


def index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> Index:
    """An index that is partial on both databases or on neither."""
    if where is None:
        return Index(name, *columns, unique=unique)
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))
