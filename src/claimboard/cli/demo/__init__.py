"""The scripted agents of `claimboard demo`."""
