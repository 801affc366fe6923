"""The steps of `claimboard init`, and what `claimboard doctor` checks in a repository."""
