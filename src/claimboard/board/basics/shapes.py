"""The base classes and field types of what operations take and give."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel, to_snake

from claimboard.board.basics.refusals import Refusal, invalid

MAX_TEXT = 100_000
MOST_ON_A_PAGE = 20 * MAX_TEXT  # Characters.
MOST_FIELDS = 100  # Each unknown one would cost an error of its own.
# PostgreSQL cannot store NUL, and half a surrogate pair has no UTF-8 form.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
DUE_YEARS = range(1970, 2500)

RowT = TypeVar("RowT")
InputT = TypeVar("InputT", bound="Input")


class Input(BaseModel):
    """Arguments, in camelCase. An unknown field is refused, and null means the same as leaving one out."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _default_the_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict) or None not in given.values():
            return given
        defaulted = {field.alias for field in cls.model_fields.values() if field.default is not None}
        return {name: value for name, value in given.items() if value is not None or name not in defaulted}

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_flood_of_fields(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) > MOST_FIELDS:
            raise ValueError(f"has {len(given):,} fields, most of them unknown")
        return given

    @field_validator("*")
    @classmethod
    def _refuse_unstorable_text(cls, value: Any) -> Any:
        for text in value if isinstance(value, list) else (value,):
            if isinstance(text, str) and UNSTORABLE.search(text):
                raise ValueError("must not contain a NUL character or half a surrogate pair")
        return value


class Output(BaseModel):
    """A result. Code builds it with snake_case names; callers see camelCase."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


def _has_words(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def one_line(text: str) -> str:
    return " ".join(_has_words(text).split())


def excerpt(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _read_time(given: Any) -> datetime:
    """An RFC 3339 time. No zone means UTC; a bare date means that day's end."""
    try:
        moment = datetime.fromisoformat(f"{given}T23:59:59" if len(given) == 10 else given.upper())
    except (AttributeError, TypeError, ValueError):
        raise ValueError("must be a time like 2030-01-31T17:00:00Z, or a date like 2030-01-31") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _read_moment(given: Any) -> float:
    """As seconds since the epoch."""
    moment = _read_time(given)
    if moment.year not in DUE_YEARS:
        raise ValueError(f"must be between the years {DUE_YEARS[0]} and {DUE_YEARS[-1]}")
    return moment.timestamp()


def can_be_due(moment: datetime) -> bool:
    """In some zone, and so whichever zone it is written in again."""
    first, last = (datetime(year, 1, 1, tzinfo=UTC) for year in (DUE_YEARS.start, DUE_YEARS.stop))
    return first - timedelta(days=1) < moment < last + timedelta(days=1)


def _read_stored(given: Any) -> float:
    if not can_be_due(moment := _read_time(given)):
        raise ValueError("is a time that no board holds")
    return moment.timestamp()


def storable(given: Any) -> Any:
    """For what a program printed, which is kept whatever it holds."""
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", given) if isinstance(given, str) else given


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
HasWords = AfterValidator(_has_words)
Words = Annotated[Text, HasWords]
Line = Annotated[str, StringConstraints(max_length=500), AfterValidator(one_line)]
Name = Annotated[str, StringConstraints(max_length=100), AfterValidator(one_line)]
Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    Field(coerce_numbers_to_str=True),  # Such as a task's number.
]
Commit = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, pattern="^[0-9a-fA-F]{7,64}$")
]
Moment = Annotated[
    float, BeforeValidator(_read_moment), WithJsonSchema({"type": "string", "description": "RFC 3339"})
]
# Where a period begins, a bare date means that day's start.
Start = Annotated[Moment, BeforeValidator(lambda given: f"{given}T00:00" if len(str(given)) == 10 else given)]
StoredMoment = Annotated[float, BeforeValidator(_read_stored)]  # As an export has it, in UTC.

if TYPE_CHECKING:
    Time = datetime | float  # Rows hold epoch seconds, which pydantic turns into a time in UTC.
else:
    Time = datetime


def as_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Write(Input):
    idempotency_key: Id | None = None


class Edit(Write):
    """`clear` empties fields by name, since over MCP an empty value means that an argument is not used."""

    clear: Sequence[str] = ()  # Each edit narrows this to its own fields.
    EMPTY: ClassVar[dict[str, Any]]  # What a cleared field holds, where that is not None.

    @field_validator("clear", mode="before")
    @classmethod
    def _refuse_a_flood_of_names(cls, given: Any) -> Any:
        if isinstance(given, list) and len(given) > MOST_FIELDS:
            raise ValueError(f"names {len(given):,} fields, which is more than there are")
        return given

    @model_validator(mode="after")
    def _empty_the_cleared(self) -> Self:
        for field in set(self.clear):
            name = to_snake(field)
            if getattr(self, name):
                raise invalid(field, "is both given and named in clear", "Leave one of the two out.")
            setattr(self, name, self.EMPTY.get(name))
        return self


class Page(Input):
    limit: int = Field(20, ge=1, le=200)
    cursor: Annotated[str, StringConstraints(max_length=400)] | None = None

    def number(self, start: int = 2**62) -> int:
        """The cursor of a list that is ordered by a whole number."""
        if not self.cursor:
            return start
        if not re.fullmatch("[0-9]{1,18}", self.cursor):
            raise bad_cursor()
        return int(self.cursor)

    def cut(
        self, rows: list[RowT], position: Callable[[RowT], object], size: Callable[[RowT], int] = lambda _: 0
    ) -> tuple[list[RowT], str | None]:
        """Splits up to `limit + 1` rows into this page and the cursor of the next. Long rows make a shorter page."""
        characters = 0
        for count, row in enumerate(rows[:-1], 1):
            characters += size(row)
            if count == self.limit or characters >= MOST_ON_A_PAGE:
                return rows[:count], str(position(row))
        return rows, None


def characters_in(row: object) -> int:
    return sum(len(value) for value in vars(row).values() if isinstance(value, str))


def bad_cursor() -> Refusal:
    return invalid("cursor", "is not a cursor of this list", "Pass nextCursor unchanged, or leave it out.")


def parse(model: type[InputT], arguments: Any) -> InputT:
    """Validates arguments, or raises a refusal that names each field at fault."""
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
    # A misspelt field is also a missing one, and the misspelling is the cause.
    faults.sort(key=lambda fault: fault["type"] != "extra_forbidden")
    problems = [(_path(fault["loc"]), _explain(model, fault)) for fault in faults[:5]]
    field, problem = problems[0]
    raise invalid(field, "; ".join([problem, *(f"{name}: {text}" for name, text in problems[1:])]))


def _path(location: tuple[int | str, ...]) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in location)
    return path.removeprefix(".") or "arguments"


def _explain(model: type[Input], fault: Any) -> str:
    if fault["type"] == "model_type":
        return "must be a JSON object"
    if fault["type"] != "extra_forbidden":
        return str(fault["msg"]).removeprefix("Value error, ")
    schema = model.model_json_schema()
    known = [
        name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())
    ]
    name = fault["loc"][-1]
    guesses = get_close_matches(name[:60], [other for other in known if other != name], n=1)
    return f"is not a known field (did you mean {guesses[0]}?)" if guesses else "is not a known field"
