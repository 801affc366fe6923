"""What the server prints when it is ready."""

from authlib.common.security import is_secure_transport

from claimboard.api import admin_commands
from claimboard.api.addresses import MCP_PATH
from claimboard.board.authentication import recovery
from claimboard.board.service import Board


async def greeting(board: Board) -> str:
    settings = board.settings
    url = settings.base_url
    data = settings.data_dir if board.database.file else board.database.engine.url.set(query={})
    return f"""
Claimboard is running. Ctrl-C stops it.

  Web          {url}
  MCP          {url}{MCP_PATH}
  REST         {url}/api/v1/<operation>   (OpenAPI: {url}/openapi.json)
  Temporal UI  {settings.temporal_ui_url or f"that of {settings.temporal_address}"}
  Data         {data}

{_first_run(board)}{_connecting(board)}
Other clients: {url}/connect
"""


def _first_run(board: Board) -> str:
    """It blocks, so that no request is served before the link is printed."""
    link = recovery.first_run_link(board)
    return f"First, open this link to create your account. It works once:\n\n  {link.url}\n\n" if link else ""


def _connecting(board: Board) -> str:
    mcp = board.settings.base_url + MCP_PATH
    token = f"A token, for scripts: {admin_commands.command(board, 'token', '--agent', 'NAME')}"
    if not is_secure_transport(mcp):
        return f"Without HTTPS, agents at this address connect with a token.\n{token}"
    return f"""To connect an agent, with no key to copy:

  claude mcp add --scope user --transport http board {mcp} && claude mcp login board
  codex mcp add board --url {mcp}

{token}"""
