"""Writing tasks down: their fields, links, order and readiness, and what is said about them."""
