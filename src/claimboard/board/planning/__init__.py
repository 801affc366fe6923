"""Writing tasks down: their fields, their links and their order."""
