"""Has a diff drawn in a child process.

A lexer's pattern can take minutes over a few lines, and would hold Python's lock for all of them, also in a thread.
"""

import asyncio
import pickle
import sys
from typing import Any
from weakref import WeakKeyDictionary

MOST_AT_ONCE = 2
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def draw(**arguments: Any) -> str:
    """The HTML that `drawing.draw` gives for these arguments."""
    pipe = asyncio.subprocess.PIPE
    async with _turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MOST_AT_ONCE)):
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", f"{__package__}.drawing", stdin=pipe, stdout=pipe
        )
        try:
            answer, _ = await child.communicate(pickle.dumps(arguments))
        finally:
            if child.returncode is None:
                child.kill()
    if child.returncode:
        raise RuntimeError(f"drawing a diff ended with status {child.returncode}")
    html: str = pickle.loads(answer)
    return html
