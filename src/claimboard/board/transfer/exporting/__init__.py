"""Taking a workspace out: its whole record as JSONL, or its tasks as CSV."""
