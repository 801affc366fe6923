"""Bringing tasks in from other tools: readers that turn text into drafts, and the code that stores them."""
