"""Reading tasks: one, the board at a glance, or by search."""
