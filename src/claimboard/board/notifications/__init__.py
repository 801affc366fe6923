"""Who is told of what, and what became of each delivery. The sending itself is in activities/."""
