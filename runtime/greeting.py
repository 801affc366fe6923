"""What the server prints when it is ready."""

import asyncio
import shlex
import shutil
import sys

from board.accounts import recovery
from board.service import Board
from board.settings import Settings


async def greeting(board: Board) -> str:
    settings = board.settings
    url = settings.base_url
    data = settings.data_dir if board.database.file else board.database.engine.url.set(query={})
    link = await asyncio.to_thread(recovery.first_run_link, board)
    welcome = (
        f"Open this link to create your account. It works once:\n\n  {link.url}\n\nThen connect"
        if link
        else "Connect"
    )
    return f"""
Claimboard is running. Ctrl-C stops it.

  Web          {url}
  MCP          {url}/api/mcp
  REST         {url}/api/v1/<operation>   (OpenAPI: {url}/openapi.json)
  Temporal UI  {settings.temporal_ui_url or f"that of {settings.temporal_address}"}
  Data         {data}

{welcome} an agent, with no key to copy:

  claude mcp add --scope user --transport http board {url}/api/mcp && claude mcp login board
  codex mcp add board --url {url}/api/mcp

Other clients: {url}/connect
A token, for scripts: {_admin_command(settings, "token --agent NAME")}
"""


def _admin_command(settings: Settings, arguments: str) -> str:
    program = "claimboard" if shutil.which("claimboard") == sys.argv[0] else shlex.quote(sys.argv[0])
    usual = Settings.model_construct().data_dir == settings.data_dir
    return f"{program} admin {arguments}" + (
        "" if usual else f" --data-dir {shlex.quote(str(settings.data_dir))}"
    )
