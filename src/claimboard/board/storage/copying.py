"""Copies a whole board between any two databases, by following the table declarations."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Column, Connection, Table, bindparam, func, select

from claimboard.board.storage.database import Database
from claimboard.board.storage.tables import metadata

ROWS_AT_ONCE = 500


@contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """The database at one moment, for as long as the block runs. It holds up no writer."""
    with database.engine.connect() as connection:
        connection.detach()
        if database.file:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield connection


def replace_rows(source: Connection, target: Connection) -> None:
    """Both have this release's schema. The full-text index follows by itself."""
    tables = metadata.sorted_tables
    if target.dialect.name == "postgresql":
        target.exec_driver_sql(f"TRUNCATE {', '.join(table.name for table in tables)}")
    else:
        for table in reversed(tables):
            target.execute(table.delete())
    for table in tables:
        _copy(table, source, target)
        serial = table.autoincrement_column
        if serial is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))
    if target.dialect.name == "postgresql":
        target.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")


def _copy(table: Table, source: Connection, target: Connection) -> None:
    """A task's parent may be younger than the task, so references within a table are filled in afterwards."""
    inward = [key.parent for key in table.foreign_keys if key.column.table is table and key.parent.nullable]
    blank = dict.fromkeys(column.name for column in inward)
    everything = table.select().order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
    for rows in source.execute(everything).mappings().partitions():
        target.execute(table.insert(), [{**row, **blank} for row in rows])
    for column in inward:
        _fill_in(table, column, source, target)


def _fill_in(table: Table, column: Column[object], source: Connection, target: Connection) -> None:
    references = select(table.c.id.label("row"), column.label("other")).where(column.is_not(None))
    update = table.update().where(table.c.id == bindparam("row")).values({column: bindparam("other")})
    for rows in source.execute(references.execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions():
        target.execute(update, [dict(row) for row in rows])
