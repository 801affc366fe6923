"""How people get in: passwords, sessions, one-time links, and the members and tokens of a workspace."""
