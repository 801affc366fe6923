"""What can be checked about a receipt, and the checks that need only the receipt itself."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)

from claimboard.board.basics.shapes import Input, Line, Name, Output

Url = Annotated[str, StringConstraints(max_length=2000, pattern=r"^(?i:https?)://\S+$")]
MOST_ARTIFACTS_FETCHED = 20
MOST_FLAWS_LISTED = 100
# For each kind: the field that it needs, then those that it may have.
CHECK_FIELDS = {
    "http": ("url", "status", "contains"),
    "text": ("contains",),
    "artifact": ("artifact_kind",),
    "human": ("label",),
}


class Check(Input):
    model_config = ConfigDict(serialize_by_alias=True)  # A task shows its checks as they were given.

    kind: Literal["http", "text", "artifact", "human"]
    url: Url | None = None
    status: int | None = Field(None, ge=100, le=599)
    contains: Annotated[str, StringConstraints(min_length=1, max_length=2000)] | None = None
    artifact_kind: Name | None = None
    label: Line | None = None

    @model_validator(mode="after")
    def _has_the_fields_of_its_kind(self) -> Self:
        allowed = CHECK_FIELDS[self.kind]
        for name, field in type(self).model_fields.items():
            if name == allowed[0] and getattr(self, name) is None:
                raise ValueError(f"a check of kind {self.kind} needs {field.alias}")
            if name not in ("kind", *allowed) and getattr(self, name) is not None:
                raise ValueError(f"a check of kind {self.kind} has no {field.alias}")
        return self

    @model_serializer(mode="wrap")
    def _without_other_kinds_fields(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With no return annotation, pydantic keeps this model's own schema.
        return {name: value for name, value in serialize(self).items() if value is not None}


class Verdict(Output):
    """One check of one receipt. An http check with no `status` expects any 2xx."""

    kind: str
    source: Literal["task", "artifact"]
    label: str
    result: Literal["pending", "passed", "failed", "unchecked"] = "pending"
    seen: str = ""
    url: str | None = None
    status: int | None = None
    contains: str | None = None
    artifact_kind: str | None = None

    def decided(self, passed: bool, seen: str) -> "Verdict":
        return self.model_copy(update={"result": "passed" if passed else "failed", "seen": seen})

    def unchecked(self, why: str) -> "Verdict":
        return self.model_copy(update={"result": "unchecked", "seen": why})


def plan(task_checks: list[Check], artifacts: list[Any]) -> list[Verdict]:
    """The checks that a receipt calls for. A malformed artifact is listed too, as unchecked."""
    verdicts = [
        Verdict(**check.model_dump(by_alias=False, exclude={"label"}), source="task", label=_describe(check))
        for check in task_checks
    ]
    fetches = flaws = 0
    for number, artifact in enumerate(artifacts, 1):
        if flaw := _flaw(artifact):
            flaws += 1
            if flaws <= MOST_FLAWS_LISTED:
                verdicts.append(_malformed(f"Artifact {number}", flaw))
        elif artifact["kind"].lower() == "url" and artifact.get("httpStatus") is not None:
            url, status = artifact["uri"], int(artifact["httpStatus"])
            verdict = Verdict(
                kind="http", source="artifact", label=f"{url} answers {status}", url=url, status=status
            )
            fetches += 1
            if fetches > MOST_ARTIFACTS_FETCHED:
                verdict = verdict.unchecked(f"Only the first {MOST_ARTIFACTS_FETCHED} addresses are fetched.")
            verdicts.append(verdict)
    if flaws > MOST_FLAWS_LISTED:
        verdicts.append(_malformed(f"{flaws - MOST_FLAWS_LISTED} more artifacts", "They are malformed too."))
    return verdicts


def _malformed(label: str, flaw: str) -> Verdict:
    return Verdict(kind="artifact", source="artifact", label=label, result="unchecked", seen=flaw)


def judge(verdict: Verdict, receipt: dict[str, Any]) -> Verdict:
    """Decides a pending check that needs no network."""
    artifacts = [artifact for artifact in receipt.get("artifacts", ()) if not _flaw(artifact)]
    if verdict.kind == "text":
        # Not notDone or unknowns: words found there say the opposite.
        texts = [receipt["outcome"], *receipt.get("claims", ()), *(artifact["uri"] for artifact in artifacts)]
        found = any(str(verdict.contains).casefold() in text.casefold() for text in texts)
        return verdict.decided(found, "The receipt says so." if found else "The receipt does not say so.")
    if verdict.kind == "artifact":
        wanted = str(verdict.artifact_kind).lower()
        uris = [artifact["uri"] for artifact in artifacts if artifact["kind"].lower() == wanted]
        return verdict.decided(bool(uris), uris[0][:500] if uris else "The receipt has no such artifact.")
    return verdict.unchecked("For the reviewer to tick.")


def _describe(check: Check) -> str:
    if check.kind == "http":
        contains = f" and contains {check.contains!r}" if check.contains else ""
        return f"{check.url} answers {check.status or '2xx'}{contains}"
    if check.kind == "text":
        return f"The receipt contains {check.contains!r}"
    return check.label or f"The receipt has an artifact of kind {check.artifact_kind}"


def _flaw(artifact: Any) -> str | None:
    if not isinstance(artifact, dict):
        return "It is not an object with kind and uri."
    for field in ("kind", "uri"):
        if not isinstance(artifact.get(field), str) or not artifact[field].strip():
            return f"It has no {field}."
    if artifact["kind"].lower() != "url":
        return None
    if not artifact["uri"].lower().startswith(("http://", "https://")):
        return "Its uri is not an http or https address."
    status = artifact.get("httpStatus")
    if status is not None:
        return None if re.fullmatch("[1-5][0-9]{2}", str(status)) else "Its httpStatus is not an HTTP status."
    if misnamed := artifact.keys() & {"http_status", "httpstatus", "status", "statusCode"}:
        return f"It has {min(misnamed)} where httpStatus is expected."
    return None
