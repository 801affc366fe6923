"""The tokens and cost of an agent that speaks the Agent Client Protocol, which has three ways to count tokens."""

from dataclasses import replace

from claimboard.cli.prose import Json
from claimboard.cli.runner.presets.meter import Usage
from claimboard.cli.runner.presets.sitting import Sitting


class Counter:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self._before: Usage | None = None  # The session's running totals when this turn's prompt was sent.
        self._by_call: dict[str, Usage] = {}
        self._of_the_prompt: dict[str, Usage] = {}

    @property
    def _running(self) -> Usage:
        return self._sitting.conversation.totals.get("", Usage())

    def begin(self) -> None:
        self._before = self._running

    def read_update(self, update: Json) -> None:
        if update["sessionUpdate"] == "usage_update":
            self._read_running_totals(update)
        elif update["sessionUpdate"] == "token_usage" and self._before:
            model = update.get("model", "")
            self._by_call[model] = self._by_call.get(model, Usage()) + tokens(update["usage"])
        else:
            return
        self.settle()

    def _read_running_totals(self, update: Json) -> None:
        now, last = self._running, self._running
        if "cumulativeUsage" in update:
            now = replace(tokens(update["cumulativeUsage"]), usd=last.usd)
        if update.get("cost", {}).get("currency") == "USD":
            now = replace(now, usd=update["cost"]["amount"])
        # Some agents count afresh in each process, which shows only in that their figures go down.
        if self._before and now.input < self._before.input:
            self._before = Usage(usd=self._before.usd)
        if self._before and (now.usd or 0) < (self._before.usd or 0):
            self._before = replace(self._before, usd=None)
        self._sitting.conversation.totals[""] = now

    def read_response(self, message: Json) -> None:
        """The SDK drops the count at the end of a prompt, which is all that some agents give."""
        match message:
            case {"result": {"stopReason": _, "usage": dict(usage)}}:
                self._of_the_prompt = {"": tokens(usage)}

    def settle(self) -> None:
        if self._before is None:
            return
        since = self._running.since(self._before)
        used = dict(self._by_call or self._of_the_prompt or {"": since})
        if since.usd:  # Which is for all models together.
            used = {
                model: replace(each, usd=0 if at else since.usd)
                for at, (model, each) in enumerate(used.items())
            }
        self._sitting.setting.meter.used = used


def tokens(usage: Json) -> Usage:
    """Older agents leave the cached tokens out of the input, which shows in the total."""
    given, output, cached, total = (
        int(usage.get(f"{name}Tokens") or 0) for name in ("input", "output", "cachedRead", "total")
    )
    return Usage(
        max(given, total - output - (int(usage.get("thoughtTokens") or 0) if given else 0)), output, cached
    )
