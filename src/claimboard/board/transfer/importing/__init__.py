"""Bringing tasks in, in stages.

`readers` turn text into `drafts`; `links` ties those together; `plans` cuts them into batches, as `restoring` does
with a workspace's export; `batches` writes one; and `staging` sees them all through.
"""
