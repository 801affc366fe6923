"""What OAuth keeps: clients, and their connections to agents. The protocol itself is in api/oauth/."""
