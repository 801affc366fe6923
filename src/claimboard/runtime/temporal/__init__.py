"""Connecting to Temporal, and running the embedded one."""
