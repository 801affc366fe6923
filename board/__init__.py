"""The rules and their SQL, one module for each concept."""
