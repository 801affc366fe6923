"""The runner's side of a repository: its clone, working trees, verifying and landing."""
