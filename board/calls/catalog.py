"""Every operation that the modules of this package declare."""

import pkgutil
from importlib import import_module

import board
from board.calls.operations import DECLARED

# These import this module, and declare nothing.
_USE_THE_CATALOG = ("board.service", "board.importing.files", "board.importing.restoring")

for _module in pkgutil.walk_packages(board.__path__, "board."):
    if not _module.name.startswith((*_USE_THE_CATALOG, "board.storage", __name__)):
        import_module(_module.name)

# Agents read the tools in this order, so the loop comes first.
THE_LOOP = ("get_my_work", "start_task", "report_progress", "request_input", "complete_task", "release_task")
OPERATIONS = {name: DECLARED[name] for name in (*THE_LOOP, *sorted(DECLARED))}
TOOLS = {name: operation for name, operation in OPERATIONS.items() if operation.is_tool}
