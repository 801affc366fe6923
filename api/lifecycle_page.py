"""Writes docs/lifecycle.md from the lifecycle's table: `make docs`."""

from claimboard.board.core.lifecycle import Cause

PAGE = """\
# A task's lifecycle

<!-- Written by `make docs` from the table in board/core/lifecycle.py. -->

A task starts in `todo`, or in `backlog` if it is not to be offered yet. From there it changes status only in the ways
on this page. Each change is logged as a `task.moved` event, which names its `cause`.

```mermaid
stateDiagram-v2
    direction LR
    [*] --> todo
    [*] --> backlog
    state "any status" as any
{arrows}
```

| Cause | From | To | What happens |
|---|---|---|---|
{rows}

The moves from any status are made by hand. A person can make all of them, and doing so ends a run that holds the task.
An agent can only move a task between `backlog` and `todo` or drop it,
[within limits](tasks.md#what-an-agent-cannot-edit).
"""


def lifecycle_page() -> str:
    arrows, rows = [], []
    for cause in Cause:
        name = cause.name.lower()
        sources = ["any"] if cause.is_by_hand else cause.sources
        arrows += [f"    {source} --> {cause.target}: {name}" for source in sources]
        shown = "Any other" if cause.is_by_hand else ", ".join(f"`{source}`" for source in sources)
        rows.append(f"| `{name}` | {shown} | `{cause.target}` | {cause.meaning} |")
    return PAGE.format(arrows="\n".join(arrows), rows="\n".join(rows))


if __name__ == "__main__":
    print(lifecycle_page(), end="")
