"""The doors to the board: MCP, REST and the web pages."""
