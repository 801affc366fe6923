"""Threads, and the mailboxes through which their requests and replies travel."""
