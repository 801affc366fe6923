"""What every layer speaks in: settings, refusals, and the shapes of arguments and results."""
