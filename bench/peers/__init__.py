"""The products that Claimboard is compared with, each driven through its own MCP server."""

from bench.peers.backlog import Backlog
from bench.peers.paperclip import Paperclip
from bench.peers.task_master import TaskMaster
from bench.product import Product

PEERS: dict[str, type[Product]] = {"task-master": TaskMaster, "paperclip": Paperclip, "backlog": Backlog}
