"""Folds every search entry again, for the scripts that have marks or no spaces."""

import json

import sqlalchemy as sa
from alembic import op

from claimboard.board.basics import folding

revision = "0004"
down_revision = "0003"

ENTRIES = sa.text(
    """SELECT e.id, e.words, t.title, t.description, t.project, t.labels, n.text, n.reason FROM search_entries e
       LEFT JOIN tasks t ON t.id = e.subject_id LEFT JOIN notes n ON n.id = e.subject_id
       WHERE e.id > :after ORDER BY e.id LIMIT 500"""
)


def upgrade() -> None:
    op.add_column("search_entries", sa.Column("runs", sa.String(), nullable=False, server_default=""))
    connection, after = op.get_bind(), 0
    while rows := connection.execute(ENTRIES, {"after": after}).all():
        for id, words, title, description, project, labels, text, reason in rows:
            texts = [title, description, project, *json.loads(labels or "[]"), text, reason]
            if (folded := folding.entry(" ".join(filter(None, texts)))) != (words, ""):
                update = sa.text("UPDATE search_entries SET words = :words, runs = :runs WHERE id = :id")
                connection.execute(update, {"id": id, **folded._asdict()})
        after = rows[-1].id
