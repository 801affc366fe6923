"""Alembic's entry point. `board.storage.migrate` supplies the connection and its transaction."""

from typing import Literal

from alembic import context
from sqlmodel import AutoString

from claimboard.board.storage.tables import is_declared, metadata


def render_item(kind: str, item: object, _: object) -> str | Literal[False]:
    """Drafts name SQLAlchemy's string type, so that a migration does not depend on SQLModel."""
    return "sa.String()" if kind == "type" and isinstance(item, AutoString) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=is_declared,
    render_item=render_item,
    render_as_batch=True,
)
context.run_migrations()
