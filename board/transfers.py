"""Reads large imports and writes exports in a process of their own.

In a thread, that work would hold Python's lock for most of its seconds, and slow every call many times over.
"""

import asyncio
import json
import pickle
import sys
from collections.abc import Callable
from contextlib import closing
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

from pydantic import StringConstraints

from board.importing import restoring
from board.importing.drafts import BadFile
from board.importing.plans import Options, Plan, already_here, plan_tasks
from board.refusals import Refusal, invalid
from board.service import Board
from board.transaction import Caller

P = ParamSpec("P")
ResultT = TypeVar("ResultT")


class FileOptions(Options):
    encoding: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,40}$")] | None = None


def plan_import(board: Board, caller: Caller, data: bytes, options: FileOptions) -> Plan:
    def look_up(origins: set[str]) -> dict[str, str]:
        with board.transaction(caller, write=False) as tx:
            return already_here(tx, origins)

    text = _decode(data, options.encoding)
    if restoring.is_export(text):
        return restoring.plan_restore(board, caller, text, options)
    return plan_tasks(text, options, look_up)


def _decode(data: bytes, encoding: str | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BadFile(
            "This is a workbook or an archive, not text.", "Save the sheet as CSV UTF-8, and import that."
        )
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise invalid(
            "encoding", "is not a known encoding", "Pass one such as cp1252 or shift_jis."
        ) from None
    except UnicodeError as error:
        raise BadFile(
            f"The file's encoding is not {encoding or 'UTF-8 or UTF-16'} ({error}).",
            "Save it as UTF-8, or name its encoding: --encoding cp1252 reads Western Excel's plain CSV.",
        ) from None


async def apart(
    board: Board, work: Callable[Concatenate[Board, P], ResultT], *args: P.args, **kwargs: P.kwargs
) -> ResultT:
    """Runs `work(board, ...)` in a new process, which has a board of its own on the same database."""
    pipe = asyncio.subprocess.PIPE
    # What the child builds, it keeps until it ends, so looking for garbage would only cost time.
    program = f"import gc; gc.disable(); from {__name__} import serve_parent; serve_parent()"
    child = await asyncio.create_subprocess_exec(sys.executable, "-P", "-c", program, stdin=pipe, stdout=pipe)
    try:
        answer, _ = await child.communicate(pickle.dumps((board.settings, work, args, kwargs)))
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        raise RuntimeError(f"{work.__name__} ended with status {child.returncode}")
    result: ResultT
    result, refusal = pickle.loads(answer)
    if refusal:
        code, message, hint, details = refusal
        raise Refusal(code, message, hint, **details)
    return result


def serve_parent() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # The log must not get into the answer.
    settings, work, args, kwargs = pickle.load(sys.stdin.buffer)
    with closing(Board(settings)) as board:
        try:
            answer: Any = work(board, *args, **kwargs), None
        except Refusal as refusal:
            answer = None, (refusal.code, refusal.message, refusal.hint, refusal.details)
    pickle.dump(answer, answers)
    answers.flush()
