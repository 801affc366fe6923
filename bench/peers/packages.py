"""The peers' versions, and where they are installed."""

from tests.support.sandbox import CACHE

FOLDER = CACHE / "peers"
MODULES = FOLDER / "node_modules"
VERSIONS = {
    "task-master-ai": "0.43.1",
    "paperclipai": "2026.916.1",
    "@paperclipai/mcp-server": "2026.817.0",
    "backlog.md": "1.52.0",
}
