"""Temporal workflows. They keep time; the database decides."""
