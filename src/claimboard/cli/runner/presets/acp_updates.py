"""Reading an agent's `session/update` notifications into events."""

import asyncio
import json
import re
from typing import Any

from pydantic import BaseModel

from claimboard.cli.prose import Json, joined
from claimboard.cli.runner.journal import Kind
from claimboard.cli.runner.presets import acp_actions
from claimboard.cli.runner.presets.acp_usage import Counter
from claimboard.cli.runner.presets.sitting import Sitting

CHUNKS: dict[str, Kind] = {"agent_message_chunk": "message", "agent_thought_chunk": "thinking"}
PAUSE_SECONDS = 1
PLAIN_WORD = re.compile(r"[^\W\d_]{0,15}[.,:!?…]*")


class Updates:
    def __init__(self, sitting: Sitting, counter: Counter) -> None:
        self._sitting, self._counter = sitting, counter
        self._is_history = True  # A conversation that is loaded is first told again.
        self._calls: dict[str, Json] = {}
        self._kind: Kind = "message"
        self._chunks: list[str] = []
        self._shown = 0  # Of the chunks' text.
        self._pause: asyncio.TimerHandle | None = None

    def begin(self) -> None:
        self._is_history = False
        self._counter.begin()

    def read(self, model: BaseModel) -> None:
        update = _as_json(model)
        name = update["sessionUpdate"]
        self._counter.read_update(update)
        if self._is_history:
            return
        if name in CHUNKS:
            self._add(CHUNKS[name], update["content"].get("text", f"[{update['content']['type']}]"))
        elif name in ("tool_call", "tool_call_update"):
            self._read_call(model, update)
        elif name == "plan":
            self.flush()
            steps = (f"{step['status']}: {step['content']}" for step in update["entries"])
            self._sitting.event("tool", joined("Plan", *steps, by="\n"))

    def note_call(self, model: BaseModel) -> Json:
        """The call with all that has been said of it. It is logged when it is first seen."""
        self.flush()
        said = _as_json(model)
        is_new = said["toolCallId"] not in self._calls
        call = self._calls[said["toolCallId"]] = self._calls.get(said["toolCallId"], {}) | said
        if is_new:
            self._sitting.event("tool", acp_actions.in_full(call))
        return call

    def _read_call(self, model: BaseModel, update: Json) -> None:
        self.note_call(model)
        if update.get("status") in ("completed", "failed"):
            del self._calls[update["toolCallId"]]
            raw = update.get("rawOutput", "")
            text = acp_actions.content_of(update) or (raw if isinstance(raw, str) else json.dumps(raw))
            self._sitting.event("result", text or f"It {update['status']}.")

    def _add(self, kind: Kind, text: str) -> None:
        if kind != self._kind:
            self.flush()
        self._kind = kind
        self._chunks.append(text)
        if self._pause:
            self._pause.cancel()
        self._pause = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._show_so_far)

    def _show_so_far(self) -> None:
        """The last word could be the start of a secret, which is masked only if it is logged whole."""
        text = "".join(self._chunks)
        last_word = "" if not text or text[-1].isspace() else text.split()[-1]
        end = len(text) if PLAIN_WORD.fullmatch(last_word) else len(text) - len(last_word)
        self._show(text, end)

    def _show(self, text: str, end: int) -> None:
        start = self._shown
        if start < end:
            while start and not (text[start].isspace() or text[start - 1].isspace()):
                start -= 1
            self._sitting.event(self._kind, text[start:end])
            self._shown = end

    def flush(self) -> None:
        text = "".join(self._chunks)
        self._show(text, len(text))
        if self._kind == "message" and text.strip():
            self._sitting.last_message = text
        self._chunks, self._shown = [], 0


def _as_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
