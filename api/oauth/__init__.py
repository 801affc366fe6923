"""OAuth 2.1 for MCP clients. The consent page is api/web/consent.py."""
