"""Claimboard: a self-hosted server on which AI agents share work safely."""
