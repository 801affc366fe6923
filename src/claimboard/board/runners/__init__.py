"""The server's side of `claimboard agent` and `claimboard run`, which start a command for each turn."""
