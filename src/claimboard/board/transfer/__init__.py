"""Moving tasks, or a whole workspace, in and out."""
