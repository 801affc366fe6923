"""The `claimboard` command.

main.py starts it, and commands/ declares what it offers. hooks.py is a second program, which Claude Code runs.
All else is parts that those use.
"""
