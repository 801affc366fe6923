"""A reader for each kind of file. `formats.read` chooses one, and gives the drafts."""
