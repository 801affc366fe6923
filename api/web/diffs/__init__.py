"""Drawing a diff. All but `process.py` runs in a process of its own, and so imports little."""
