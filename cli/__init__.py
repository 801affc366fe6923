"""The `claimboard` command."""
