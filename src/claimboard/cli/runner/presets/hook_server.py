"""The runner's end of the permission hook."""

import json
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from claimboard.cli.runner.presets import hook
from claimboard.cli.runner.presets.sitting import Sitting, call_of


@contextmanager
def answering(sitting: Sitting) -> Iterator[dict[str, str]]:
    """Gives the variable by which the hook finds this turn's socket, which only this user can reach."""
    # Not in TMPDIR, since a socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/ask")
        listener.listen()
        is_over = threading.Event()
        accepting = threading.Thread(target=_accept, args=[listener, sitting, is_over], daemon=True)
        accepting.start()
        try:
            yield {hook.ADDRESS: address}
        finally:
            is_over.set()
            with suppress(OSError), socket.socket(socket.AF_UNIX) as last:
                last.connect(address)  # Closing a socket does not end the wait of another thread.
                accepting.join()


def _accept(listener: socket.socket, sitting: Sitting, is_over: threading.Event) -> None:
    while True:
        line = listener.accept()[0]
        if is_over.is_set():
            return line.close()
        threading.Thread(target=_answer, args=[line, sitting], daemon=True).start()


def _answer(line: socket.socket, sitting: Sitting) -> None:
    """With no answer, both programs refuse."""
    with line, line.makefile("rb") as file, suppress(OSError, ValueError, LookupError, TypeError):
        request = json.load(file)
        action = call_of(request["tool_name"], request["tool_input"], folder=request.get("cwd"))
        verdict = sitting.ask(action, passes_on_words=True)
        decision = (
            {"behavior": "allow"} if verdict.is_granted else {"behavior": "deny", "message": verdict.words}
        )
        answer = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
        line.sendall(json.dumps(answer).encode())
