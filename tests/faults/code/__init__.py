"""Real runners land changes in a real repository while faults strike, and a checker then reads its history."""
