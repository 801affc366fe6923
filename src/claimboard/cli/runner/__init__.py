"""Runs a command as an agent, once for each turn. `claimboard run` and `claimboard agent` both stand on turn.py."""
