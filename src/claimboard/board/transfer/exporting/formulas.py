"""Keeps text in a CSV cell from being run by a spreadsheet, in a way that importing undoes."""

import re

_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"
# A spreadsheet that expects semicolons or tabs ignores our quotes, and starts a cell at those and at each line.
# There a formula is guarded only if it could call or link to something, which leaves most Markdown lists alone.
_CELL_WITHIN = rf"""(?<=[;\t\r\n])(?={{guards}}[ "]*[{_SIGNS}][^;\t\r\n]*[(|!\[])"""
# Text that opens with the guard itself gets another.
_PLACES = re.compile(rf"^(?=['\s]*[{_SIGNS}])|" + _CELL_WITHIN.format(guards="'*"))
_GUARDS = re.compile(rf"^'(?=['\s]*[{_SIGNS}>])|" + _CELL_WITHIN.format(guards="'+") + "'")


def guarded(cell: str) -> str:
    return _PLACES.sub("'", cell)


def unguarded(cell: str) -> str:
    """Other careful exporters use the same apostrophe."""
    return _GUARDS.sub("", cell)
