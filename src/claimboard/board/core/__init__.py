"""What all the rules share: a task's lifecycle and readiness, the Inbox, members, events and the outbox."""
