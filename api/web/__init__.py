"""The web app: pages rendered on the server, which call the same operations as MCP and REST."""
