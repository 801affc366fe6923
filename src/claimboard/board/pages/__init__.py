"""What the web pages read, beyond the operations. Nothing here writes, and every query is bounded."""
