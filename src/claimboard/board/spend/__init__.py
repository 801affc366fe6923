"""What runs cost, the limits on that, and pausing the work."""
