"""A script on loopback in the place of a model, so that the real programs take whole turns."""

import json
import re

from tests.support.receiver import Receiver

MESSAGES, RESPONSES = "/v1/messages?beta=true", "/v1/responses"
CODEX_PROVIDER = """model = "stand-in"
model_provider = "stand-in"
model_providers.stand-in = {{ name = "Stand-in", base_url = "{url}/v1" }}
"""


class StandIn(Receiver):
    """Answers with each step in turn: a text, or a tool's name and arguments. A callable step is called first."""

    def __init__(self, desk, *steps, programs=("claude", "codex")):
        super().__init__()
        self._steps, self._taken = steps, 0
        self.serve(MESSAGES, body=self._message, Content_Type="text/event-stream")
        self.serve(RESPONSES, body=self._response, Content_Type="text/event-stream")
        if "claude" in programs:
            desk.env |= {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "none"}
        if "codex" in programs:
            settings = desk.home / ".codex/config.toml"
            settings.write_text(CODEX_PROVIDER.format(url=self.url) + settings.read_text())

    def heard(self):
        """All that the program has sent."""
        return "".join(request.body.decode() for request in self.requests)

    def lease(self):
        """The first one that the program was given, as the arguments of a tool."""
        patterns = {"runId": "run_[0-9a-f]{32}", "leaseToken": "lease_[0-9a-f]{40}"}
        return {name: re.search(pattern, self.heard())[0] for name, pattern in patterns.items()}

    def _next(self):
        step = self._steps[min(self._taken, len(self._steps) - 1)]
        self._taken += 1
        return step() if callable(step) else step

    def _message(self):
        step = self._next() if self.at(MESSAGES)[-1].json().get("tools") else "A title"
        if isinstance(step, str):
            block, delta, reason = (
                {"type": "text", "text": ""},
                {"type": "text_delta", "text": step},
                "end_turn",
            )
        else:
            block = {"type": "tool_use", "id": f"toolu_{self._taken}", "name": step[0], "input": {}}
            delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.requests)}", "role": "assistant", "model": "stand-in", "content": []}
        yield _event("message_start", message=message | {"type": "message", "usage": usage})
        yield _event("content_block_start", index=0, content_block=block)
        yield _event("content_block_delta", index=0, delta=delta)
        yield _event("content_block_stop", index=0)
        yield _event("message_delta", delta={"stop_reason": reason}, usage=usage)
        yield _event("message_stop")

    def _response(self):
        if isinstance(step := self._next(), str):
            item = {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": step}],
            }
        else:
            namespace, _, name = step[0].rpartition("__")
            item = {"type": "function_call", "call_id": f"call_{self._taken}", "name": name}
            item |= {"arguments": json.dumps(step[1]), "namespace": namespace or None}
        yield _event("response.output_item.done", item=item)
        yield _event("response.completed", response={"id": f"resp_{self._taken}"})


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
