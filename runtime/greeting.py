"""What the server prints when it is ready."""

import shlex
import shutil
import sys

from board.service import Board
from board.settings import Settings


async def greeting(board: Board) -> str:
    settings = board.settings
    url = settings.base_url
    data = settings.data_dir if board.database.file else board.database.engine.url.set(query={})
    return f"""
Claimboard is running. Ctrl-C stops it.

  Web          {url}
  MCP          {url}/api/mcp
  REST         {url}/api/v1/<operation>   (OpenAPI: {url}/openapi.json)
  Temporal UI  {settings.temporal_ui_url or f"that of {settings.temporal_address}"}
  Data         {data}

To connect an agent, in another terminal:

  export CLAIMBOARD_TOKEN=$({_admin_command(settings, "token --agent my-agent")})
  claude mcp add --transport http board {url}/api/mcp --header "Authorization: Bearer $CLAIMBOARD_TOKEN"
  codex mcp add board --url {url}/api/mcp --bearer-token-env-var CLAIMBOARD_TOKEN
"""


def _admin_command(settings: Settings, arguments: str) -> str:
    program = "claimboard" if shutil.which("claimboard") == sys.argv[0] else shlex.quote(sys.argv[0])
    usual = Settings.model_construct().data_dir == settings.data_dir
    return f"{program} admin {arguments}" + (
        "" if usual else f" --data-dir {shlex.quote(str(settings.data_dir))}"
    )
