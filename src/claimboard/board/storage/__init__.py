"""Connections, transactions, ids, migrations and upkeep, for SQLite and PostgreSQL alike."""
