"""Agents and people work while processes are killed, and a checker then looks for broken guarantees."""
