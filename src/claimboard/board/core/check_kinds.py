"""The kinds of check that a task can have. Validation, the schemas and the web pages follow from KINDS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    TypeAdapter,
    model_serializer,
    model_validator,
)

from claimboard.board.basics.forms import Form
from claimboard.board.basics.shapes import Input, Line, Name, Output

Url = Annotated[
    str, StringConstraints(max_length=2000), Form(r"(?i:https?)://\S+", "must be an http or https address")
]


class Verdict(Output):
    """One check of one receipt. An http check with no `status` expects any 2xx."""

    kind: str
    source: Literal["task", "artifact", "repository"]
    label: str
    result: Literal["pending", "passed", "failed", "unchecked"] = "pending"
    seen: str = ""
    url: str | None = None
    status: int | None = None
    contains: str | None = None
    artifact_kind: str | None = None
    log: str | None = None  # The end of what `verify` printed.
    flaky: bool = False  # It passed only on a second try.

    def decided(self, passed: bool, seen: str) -> "Verdict":
        return self.model_copy(update={"result": "passed" if passed else "failed", "seen": seen})

    def unchecked(self, why: str) -> "Verdict":
        return self.model_copy(update={"result": "unchecked", "seen": why})


VERDICTS = TypeAdapter(list[Verdict])


@dataclass(frozen=True, kw_only=True)
class Kind:
    needs: str = ""  # A field of Check. Without one, no task can ask for this kind.
    may_have: tuple[str, ...] = ()
    describe: Callable[["Check"], str] = str
    # Given the receipt, with its well-formed artifacts. None if activities/checking.py decides it.
    judge: Callable[[Verdict, dict[str, Any]], Verdict] | None
    is_ticked: bool = False  # By the reviewer.
    is_agents_word: bool = False  # A pass proves only that the agent wrote it, and is shown as that.
    # How the task's form asks for the field that it needs. A textarea takes one check a line.
    prompt: str = ""
    input: Literal["text", "url", "textarea"] = "text"
    example: str = ""


def _describe_address(check: "Check") -> str:
    contains = f" and contains {check.contains!r}" if check.contains else ""
    return f"{check.url} answers {check.status or '2xx'}{contains}"


def _judge_text(verdict: Verdict, receipt: dict[str, Any]) -> Verdict:
    # Not notDone or unknowns: words found there say the opposite.
    texts = [receipt["outcome"], *receipt.get("claims", ()), *(each["uri"] for each in receipt["artifacts"])]
    found = str(verdict.contains).casefold() in "\0".join(texts).casefold()  # No check contains a NUL.
    return verdict.decided(found, "The receipt says so." if found else "The receipt does not say so.")


def _judge_artifact(verdict: Verdict, receipt: dict[str, Any]) -> Verdict:
    wanted = str(verdict.artifact_kind).lower()
    uris = [artifact["uri"] for artifact in receipt["artifacts"] if artifact["kind"].lower() == wanted]
    return verdict.decided(bool(uris), uris[0][:500] if uris else "The receipt has no such artifact.")


KINDS = {
    "http": Kind(
        needs="url",
        may_have=("status", "contains"),
        describe=_describe_address,
        judge=None,
        prompt="An address that must answer",
        input="url",
        example="https://",
    ),
    "text": Kind(
        needs="contains",
        describe=lambda check: f"The receipt contains {check.contains!r}",
        judge=_judge_text,
        is_agents_word=True,
        prompt="Words the receipt must contain",
    ),
    "artifact": Kind(
        needs="artifact_kind",
        describe=lambda check: f"The receipt has an artifact of kind {check.artifact_kind}",
        judge=_judge_artifact,
        prompt="Evidence that it must have",
        example="commit, url or file",
    ),
    "human": Kind(
        needs="label",
        describe=lambda check: str(check.label),
        judge=lambda verdict, _: verdict.unchecked("For the reviewer to tick."),
        is_ticked=True,
        prompt="For the reviewer to tick, one a line",
        input="textarea",
    ),
    # A receipt has it if it has a change. It stays pending until a runner reports.
    "verify": Kind(judge=lambda verdict, _: verdict),
}
OF_TASKS = {name: kind for name, kind in KINDS.items() if kind.needs}

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*OF_TASKS]


class Check(Input):
    model_config = ConfigDict(serialize_by_alias=True)  # A task shows its checks as they were given.

    kind: KindName
    url: Url | None = None
    status: int | None = Field(None, ge=100, le=599)
    contains: Annotated[str, StringConstraints(min_length=1, max_length=2000)] | None = None
    artifact_kind: Name | None = None
    label: Line | None = None

    @model_validator(mode="after")
    def _has_the_fields_of_its_kind(self) -> Self:
        kind = KINDS[self.kind]
        for name, field in type(self).model_fields.items():
            if name == kind.needs and getattr(self, name) is None:
                raise ValueError(f"a check of kind {self.kind} needs {field.alias}")
            if name not in ("kind", kind.needs, *kind.may_have) and getattr(self, name) is not None:
                raise ValueError(f"a check of kind {self.kind} has no {field.alias}")
        return self

    @model_serializer(mode="wrap")
    def _without_other_kinds_fields(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With no return annotation, pydantic keeps this model's own schema.
        return {name: value for name, value in serialize(self).items() if value is not None}
