"""The stand-in for a model, with tokens to count and a usage limit, and for Gemini CLI too."""

import json
import time
from dataclasses import dataclass

from tests.clients.stand_in import MESSAGES, RESPONSES, StandIn, _event

GEMINI_MODEL = "gemini-2.5-pro"
CONTENT = f"/v1beta/models/{GEMINI_MODEL}:streamGenerateContent?alt=sse"
GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": GEMINI_MODEL},
}
# Of each answer. The cached tokens are among the input's.
INPUT, CACHED, OUTPUT = 1000, 300, 50


@dataclass
class Limit:
    """A step: the plan is used up until then."""

    resets_at: int


class Scripted(StandIn):
    def __init__(self, desk, *steps):
        super().__init__(desk, *steps)
        desk.env |= {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": "none"}
        (desk.home / ".gemini").mkdir()
        (desk.home / ".gemini/settings.json").write_text(json.dumps(GEMINI_SETTINGS))
        self._headers = {}
        for path, body in ((MESSAGES, self._message), (RESPONSES, self._response), (CONTENT, self._content)):
            self._answers[path] = [self._status], self._or_limit(body), self._headers

    def last_heard(self):
        return [each for each in self.requests if each.path in self._answers][-1].body.decode()

    def go_on_with(self, *steps):
        self._steps = (*[None] * self._taken, *steps)

    def _limit(self):
        step = self._steps[min(self._taken, len(self._steps) - 1)]
        return step if isinstance(step, Limit) else None

    def _status(self, _):
        self._headers.clear()
        if not (limit := self._limit()):
            self._headers["Content-Type"] = "text/event-stream"
            return 200
        self._headers |= {
            "Content-Type": "application/json",
            "x-should-retry": "false",
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "anthropic-ratelimit-unified-reset": str(limit.resets_at),
        }
        return 429

    def _or_limit(self, body):
        def answer():
            if not self._limit():
                return body()
            reset = self._next().resets_at
            error = {"type": "usage_limit_reached", "message": "Too many", "resets_at": reset}
            if body == self._content:
                wait = f"{max(reset - int(time.time()), 3600)}s"
                details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": wait}]
                error = {"code": 429, "message": f"Your quota will reset after {wait}.", "details": details}
            return [json.dumps({"type": "error", "error": error}).encode()]

        return answer

    def _message(self):
        """As from the real service, the output's count is known only at the end."""
        usage = {"input_tokens": INPUT - CACHED - 100, "cache_creation_input_tokens": 100}
        usage |= {"cache_read_input_tokens": CACHED, "output_tokens": 1}
        for event in _events(super()._message()):
            if event["type"] == "message_start":
                event["message"]["usage"] = usage
            if event["type"] == "message_delta":
                event["usage"] = {"output_tokens": OUTPUT}
            yield _event(event.pop("type"), **event)

    def _response(self):
        usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
        usage |= {"input_tokens_details": {"cached_tokens": CACHED}}
        for event in _events(super()._response()):
            if event["type"] == "response.completed":
                event["response"]["usage"] = usage
            yield _event(event.pop("type"), **event)

    def _content(self):
        step = self._next()
        part = (
            {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1]}}
        )
        usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED}
        usage |= {"candidatesTokenCount": OUTPUT - 10, "thoughtsTokenCount": 10}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        yield f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n".encode()


def _events(stream):
    return (json.loads(each.partition(b"data: ")[2]) for each in stream)
