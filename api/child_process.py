"""Runs heavy work, such as reading a large import, in a process of its own.

In a thread, that work would hold Python's lock for most of its seconds, and slow every call many times over.
"""

import asyncio
import gc
import pickle
import sys
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from claimboard.board.basics.refusals import Refusal

if TYPE_CHECKING:
    from claimboard.board.service import Board

P = ParamSpec("P")
ResultT = TypeVar("ResultT")


async def in_child_process(
    board: "Board", work: Callable[Concatenate["Board", P], ResultT], *args: P.args, **kwargs: P.kwargs
) -> ResultT:
    """Runs `work(board, ...)` in a new process, which has a board of its own on the same database."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
    )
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


def _serve_parent() -> None:
    gc.disable()  # The imports and the work leave no cycles to speak of, so looking would only cost time.
    from claimboard.board.service import Board

    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # The log must not get into the answer.
    settings, work, args, kwargs = pickle.load(sys.stdin.buffer)
    with closing(Board(settings)) as board:
        try:
            answer: Any = work(board, *args, **kwargs), None
        except Refusal as refusal:
            answer = None, (refusal.code, refusal.message, refusal.hint, refusal.details)
    pickle.dump(answer, answers)
    answers.flush()
    gc.freeze()  # Or Python would look for them after all, as it ends.


if __name__ == "__main__":
    _serve_parent()
