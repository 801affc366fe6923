"""What workflows do in the world: thin calls into the board, checks and deliveries."""
