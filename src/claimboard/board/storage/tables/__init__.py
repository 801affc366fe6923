"""The schema. Times are seconds since the epoch, and structured values are JSON text."""

import pkgutil
from importlib import import_module

from sqlmodel import SQLModel

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

metadata = SQLModel.metadata


def is_declared(name: str | None, *_: object) -> bool:
    """False for the full-text index, which each database has in a form of its own."""
    return not (name or "").startswith("search_index")
