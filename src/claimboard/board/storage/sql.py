"""Runs plain SQL, with `:name` parameters, on either database's own driver.

The tables are declared with SQLModel, but statements skip the ORM, which would cost more than the query.
"""

import json
import re
import sqlite3
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal

from sqlalchemy import Column
from sqlmodel import SQLModel

Dialect = Literal["sqlite", "postgresql"]

sqlite3.register_adapter(list, json.dumps)


@cache
def _for_driver(statement: str, dialect: Dialect) -> str:
    """`column IN :name` takes a list, so that one prepared statement serves every length."""
    if dialect == "sqlite":
        return re.sub(r"\bIN (:\w+)", r"IN (SELECT value FROM json_each(\1))", statement)
    statement = re.sub(r"\bIN (:\w+)", r"= ANY(\1)", statement.replace("%", "%%"))
    return re.sub(r"(?<![:\w]):(\w+)", r"%(\1)s", statement)


@cache
def _insertion(table: type[SQLModel], given: tuple[str, ...]) -> tuple[list[str], str, dict[str, Any]]:
    """The columns of a new row, the statement that inserts it, and the values of the columns that have a default."""
    columns = _columns(table, given)
    names = [column.name for column in columns if column.autoincrement is not True]
    defaults = {name: field.default for name, field in table.model_fields.items() if not field.is_required()}
    values = ", ".join(f":{name}" for name in names)
    return names, f"INSERT INTO {table.__tablename__} ({', '.join(names)}) VALUES ({values})", defaults


@cache
def _update(table: type[SQLModel], given: tuple[str, ...], by_its_writer: bool) -> str:
    for column in _columns(table, given):
        if column.name in given and column.info.get("guarded") and not by_its_writer:
            raise TypeError(f"{column} is changed by its one writer alone")
    return (
        f"UPDATE {table.__tablename__} SET {', '.join(f'{name} = :{name}' for name in given)} WHERE id = :id"
    )


def _columns(table: type[SQLModel], given: tuple[str, ...]) -> list[Column[Any]]:
    """A driver ignores a value that its statement does not name, so a misspelt column would be lost unseen."""
    columns = SQLModel.metadata.tables[str(table.__tablename__)].columns
    if unknown := [name for name in given if name not in columns]:
        raise TypeError(f"{table.__tablename__} has no column {', '.join(unknown)}")
    return list(columns)


class Sql:
    """One open connection. Rows come back as plain objects with an attribute for each column."""

    def __init__(self, cursor: Any, dialect: Dialect) -> None:
        self.dialect = dialect
        self._cursor = cursor
        self._bound: dict[str, Any] = {}

    def run(self, statement: str, /, **values: Any) -> int:
        """Runs a statement and returns how many rows it changed."""
        self._cursor.execute(_for_driver(statement, self.dialect), self._bound | values)
        return int(self._cursor.rowcount)

    def run_many(self, statement: str, rows: list[dict[str, Any]]) -> None:
        """`run` for each row of values, without a round trip for each."""
        self._cursor.executemany(_for_driver(statement, self.dialect), [self._bound | row for row in rows])

    def all(self, statement: str, /, **values: Any) -> list[Any]:
        self.run(statement, **values)
        rows = self._cursor.fetchall()
        if not rows:
            return []
        names = [column[0] for column in self._cursor.description]
        return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]

    def first(self, statement: str, /, **values: Any) -> Any:
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def column(self, statement: str, /, **values: Any) -> list[Any]:
        self.run(statement, **values)
        return [row[0] for row in self._cursor.fetchall()]

    def value(self, statement: str, /, **values: Any) -> Any:
        column = self.column(statement, **values)
        return column[0] if column else None

    def insert(self, table: type[SQLModel], /, **values: Any) -> Any:
        """Inserts a row and returns it, with its `id` if the database chose one."""
        _, statement, defaults = _insertion(table, tuple(values))
        row = SimpleNamespace(**(defaults | self._filled_in(table) | values))
        if getattr(row, "id", "") is None:
            row.id = self.value(f"{statement} RETURNING id", **vars(row))
        else:
            self.run(statement, **vars(row))
        return row

    def insert_many(self, table: type[SQLModel], rows: list[dict[str, Any]]) -> None:
        if not rows:
            return
        names, statement, defaults = _insertion(table, tuple(sorted(set().union(*rows))))
        common = defaults | self._filled_in(table)
        whole = [common | row for row in rows]
        if self.dialect == "sqlite" or len(rows) == 1:
            self._cursor.executemany(_for_driver(statement, self.dialect), whole)
            return
        # An INSERT for each row would open all the table's indexes each time.
        with self._cursor.copy(f"COPY {table.__tablename__} ({', '.join(names)}) FROM STDIN") as copy:
            for row in whole:
                copy.write_row([row[name] for name in names])

    def update(self, table: type[SQLModel], row: Any, /, **changes: Any) -> None:
        """Changes a row that was read in this transaction, both in the database and in `row`."""
        self._change(_update(table, tuple(changes), False), row, changes)

    def update_guarded(self, table: type[SQLModel], row: Any, /, **changes: Any) -> None:
        """`update`, for the one writer of a guarded column."""
        self._change(_update(table, tuple(changes), True), row, changes)

    def _change(self, statement: str, row: Any, changes: dict[str, Any]) -> None:
        self.run(statement, id=row.id, **changes)
        vars(row).update(changes)

    def _filled_in(self, table: type[SQLModel]) -> dict[str, Any]:
        return {}
