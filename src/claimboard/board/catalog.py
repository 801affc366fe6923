"""Every operation. A module that declares one is listed here, and a test finds any that is not."""

from importlib import import_module

from claimboard.board.calls.operations import DECLARED, Operation

MODULES = {
    "activity": ["daily", "readers", "summary"],
    "attachments": ["operations", "uploading"],
    "authentication": [
        "credentials",
        "links",
        "logins",
        "oauth.clients",
        "oauth.connections",
        "passwords",
        "sessions",
        "tokens",
    ],
    "calls": ["long_answers"],
    "code": ["by_hand", "diffs", "project_settings"],
    "core": ["attention", "events", "notes"],
    "delegation": ["oversight", "reading", "replying", "sending", "viewing"],
    "finding": ["overview", "search", "task_details"],
    "logs": ["appending", "reading"],
    "loop": ["claims", "inbox_listing", "my_work", "questions", "receipts", "reviews"],
    "membership": ["access", "agents", "people"],
    "notifications": ["devices", "receivers", "targets"],
    "planning": ["creating", "editing", "moving", "saving"],
    "runners": ["job_turns", "keeping", "permissions", "states", "taking"],
    "spend": ["limits", "pausing", "reading", "reporting", "scopes"],
    "transfer": ["importing.operations"],
}

for _folder, _modules in MODULES.items():
    for _module in _modules:
        import_module(f"{__package__}.{_folder}.{_module}")

# Agents read the tools in this order, so the loop comes first.
THE_LOOP = ("get_my_work", "start_task", "report_progress", "request_input", "complete_task", "release_task")
CALLS = {name: DECLARED[name] for name in (*THE_LOOP, *sorted(DECLARED))}
OPERATIONS = {name: call for name, call in CALLS.items() if isinstance(call, Operation) and call.is_public}
TOOLS = {name: operation for name, operation in OPERATIONS.items() if operation.is_tool}
