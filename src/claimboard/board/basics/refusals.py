"""How the board says no."""

from typing import Any

from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

# Any other code means that the call was sound, but at odds with the state of the board.
HTTP_STATUS = {
    "invalid_argument": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_large": 413,
    "rate_limited": 429,
    "internal_error": 500,
    "unavailable": 503,
}
CONFLICT = 409


class Refusal(Exception):
    """A call that was not carried out. The hint says what to do next."""

    def __init__(self, code: str, message: str, hint: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details

    @property
    def http_status(self) -> int:
        return HTTP_STATUS.get(self.code, CONFLICT)

    def as_json(self) -> dict[str, Any]:
        details = {to_camel(name): to_jsonable_python(value) for name, value in self.details.items()}
        return {"error": self.code, "message": self.message, "hint": self.hint, **details}


class CannotStart(Exception):
    """Something that whoever runs the server must mend. The message says how."""


def invalid(field: str, problem: str, hint: str = "Correct that field and call again.") -> Refusal:
    return Refusal("invalid_argument", f"{field}: {problem}", hint, field=field)


def not_found(what: str, reference: str, hint: str = "Check the id.") -> Refusal:
    return Refusal("not_found", f"There is no {what} {reference!r} in this workspace.", hint)


def forbidden(message: str, hint: str) -> Refusal:
    return Refusal("forbidden", message, hint)
