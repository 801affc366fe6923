"""Files on tasks: putting them there, reading them, and removing them."""
