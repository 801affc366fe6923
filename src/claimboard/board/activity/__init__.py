"""What happened while a person was away: the summary, its charts, and the daily message."""
