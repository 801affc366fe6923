"""Agents asking each other for work: threads, mailboxes, the limits on their spread, and runners' turns."""
