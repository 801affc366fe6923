"""The processes: start-up, shutdown and the duties that run in the background."""
