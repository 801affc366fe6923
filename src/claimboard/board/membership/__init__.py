"""Who belongs to a workspace: its people and its agents."""
