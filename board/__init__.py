"""The rules and their SQL. The modules here are the claim loop, and each folder is another concept."""
