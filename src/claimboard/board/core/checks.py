"""Which checks a receipt calls for, and deciding those that need only the receipt."""

import re
from typing import Any

from claimboard.board.core.check_kinds import KINDS, Check, Verdict

MOST_ARTIFACTS_FETCHED = 20
MOST_FLAWS_LISTED = 100
# A hash: alone, after its repository (shop@4f2a9c1), or in the address of a forge's page for it.
COMMIT = re.compile(
    r"(?:\S*[@:#])?([0-9a-f]{7,64})|https?://\S+/(?:commits?/(?:\?id=)?|\+/)([0-9a-f]{7,64})(?:[/?#&.].*)?",
    re.IGNORECASE | re.DOTALL,
)

VERIFY = Verdict(kind="verify", source="repository", label="The change passes verify")


def plan(task_checks: list[Check], artifacts: list[Any]) -> list[Verdict]:
    """The checks that a receipt calls for. A malformed artifact is listed too, as unchecked."""
    verdicts = [
        Verdict(
            **check.model_dump(by_alias=False, exclude={"label"}),
            source="task",
            label=KINDS[check.kind].describe(check),
        )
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


def last_commit(artifacts: list[Any]) -> str | None:
    """The hash in the last artifact of kind `commit`."""
    for artifact in reversed(artifacts):
        if not _flaw(artifact) and artifact["kind"].lower() == "commit":
            found = COMMIT.fullmatch(artifact["uri"].strip())
            return found and (found[1] or found[2]).lower()
    return None


def _malformed(label: str, flaw: str) -> Verdict:
    return Verdict(kind="artifact", source="artifact", label=label, result="unchecked", seen=flaw)


def is_decided_outside(verdict: Verdict) -> bool:
    return verdict.result == "pending" and KINDS[verdict.kind].judge is None


def judge(verdicts: list[Verdict], receipt: dict[str, Any]) -> list[Verdict]:
    """Decides the checks that need only the receipt. Any other is left as it is."""
    sound = receipt | {"artifacts": [each for each in receipt.get("artifacts", ()) if not _flaw(each)]}
    return [
        decide(verdict, sound)
        if verdict.result == "pending" and (decide := KINDS[verdict.kind].judge)
        else verdict
        for verdict in verdicts
    ]


def _flaw(artifact: Any) -> str | None:
    if not isinstance(artifact, dict):
        return "It is not an object with kind and uri."
    for field in ("kind", "uri"):
        if not isinstance(artifact.get(field), str) or not artifact[field].strip():
            return f"It has no {field}."
    if artifact["kind"].lower() == "commit" and not COMMIT.fullmatch(artifact["uri"].strip()):
        return "Its uri is not a commit's hash, of 7 digits or more, or the address of a commit."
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
