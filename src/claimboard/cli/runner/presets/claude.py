"""Claude Code: `claude --print`, and its stream of JSON."""

import glob
import json
from collections.abc import Sequence
from contextlib import suppress

from claimboard.cli.editors import SERVER_NAME, hooks_file
from claimboard.cli.prose import Json, joined
from claimboard.cli.runner.presets import briefing, hook, hook_server, verify_leave
from claimboard.cli.runner.presets.meter import Usage
from claimboard.cli.runner.presets.records import Record
from claimboard.cli.runner.presets.sitting import Sitting, call_of, option, text_of

# The partial messages have each answer's final count of tokens, and show that a long answer is still coming.
STREAM = ("--output-format", "stream-json", "--verbose", "--include-partial-messages")
CAP = "--max-budget-usd"


def flags(url: str, extra: Sequence[str]) -> list[str]:
    """The token is read from the environment, so no list of processes shows it."""
    entry = {
        "type": "http",
        "url": f"{url}/api/mcp",
        "headers": {"Authorization": "Bearer ${CLAIMBOARD_TOKEN}"},
    }
    servers = json.dumps({"mcpServers": {SERVER_NAME: entry}})
    tools = "--mcp-config", servers, "--allowedTools", f"mcp__{SERVER_NAME}__*", "--strict-mcp-config"
    return ["--print", *tools, *extra]


def drive(sitting: Sitting) -> None:
    """The user's own flags come after those for permissions, and so prevail."""
    setting, resumed = sitting.setting, sitting.conversation.id
    rules = [rule for line in setting.verify_commands for rule in verify_leave.claude_rules(line)]
    settings = {
        "permissions": {"allow": rules},
        "hooks": {"PermissionRequest": [{"hooks": [hook.HANDLER]}]},
    }
    mode = "acceptEdits" if setting.is_in_a_tree else "default"
    program, *given = setting.command
    command = [program, "--settings", json.dumps(settings), "--permission-mode", mode, *given, *STREAM]
    command += ["--resume", resumed] if resumed else []
    budget = _budget(sitting)
    command += [CAP, f"{budget:.9f}"] if budget else []
    limits = verify_leave.claude_limits(setting.turn["tree"]["timeout"], setting.environment) if rules else {}
    reader = Reader(sitting, is_capped=bool(budget))
    with hook_server.answering(sitting) as variables:
        prompt = briefing.prompt(setting.turn, resumed=bool(resumed))
        sitting.run(command, prompt, reader.read, **limits, **variables)
    reader.finish()


def _budget(sitting: Sitting) -> float | None:
    """What the task may still spend, unless the user's own cap is lower."""
    budget: float | None = (sitting.setting.turn["claim"] or {}).get("budgetUsd")
    with suppress(ValueError):
        if budget and float(option(sitting.setting.command, CAP) or "inf") < budget:
            return None
    return budget


class Reader:
    def __init__(self, sitting: Sitting, *, is_capped: bool) -> None:
        self._sitting, self._meter, self._is_capped = sitting, sitting.setting.meter, is_capped
        self._before = dict(sitting.conversation.totals)
        self._model = ""  # As the final figures name it, which an answer's own `model` may not.
        self._answering_as: str | None = None
        self._answers: dict[str, Usage] = {}
        self._streaming: Json = {}
        self._has_a_result = False

    def finish(self) -> None:
        """When it is stopped it gives no result, but it records the totals from which a resumed turn counts on."""
        if self._has_a_result or not self._answers:
            return
        pattern = f"*/{glob.escape(self._sitting.conversation.id)}.jsonl"
        states: list[Json] = []
        record = Record(lambda: next(hooks_file().with_name("projects").glob(pattern), None))
        record.read_on(lambda entry: states.append(entry) if entry["type"] == "cost-state" else None)
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            totals = {model: _of_a_model(used) for model, used in states[-1]["modelUsage"].items()}
            if totals != self._before:
                self._settle_usage(states[-1])
                return
        self._sitting.conversation.id = ""  # Resumed, it might count this turn a second time.

    def read(self, said: Json) -> None:
        sitting, kind = self._sitting, said.get("type")
        if (
            kind != "keep_alive" and said.get("subtype") != "api_retry"
        ):  # These come while a model hangs, too.
            sitting.process.hear()
        match kind:
            case "system" if said.get("subtype") == "init":
                sitting.conversation.id, self._model = str(said["session_id"]), str(said.get("model", ""))
            case "system" if said.get("subtype") == "api_retry":
                sitting.event("note", f"The model did not answer ({said.get('error')}), and is asked again.")
            case "assistant" | "user":
                self._read_message(said)
            case "stream_event" if not said.get("parent_tool_use_id"):
                self._read_partial(said["event"])
            case "rate_limit_event":
                limit = said["rate_limit_info"]
                is_rejected = limit["status"] == "rejected" and limit.get("resetsAt")
                sitting.resets_at = float(limit["resetsAt"]) if is_rejected else None
            case "result":
                self._read_result(said)

    def _read_message(self, said: Json) -> None:
        message, is_own = said["message"], not said.get("parent_tool_use_id")
        if said.get("error"):  # The program's words for a failed call, which the result repeats.
            return
        if said["type"] == "assistant" and is_own and message.get("id") not in self._answers:
            self._count(message)
        for block in message["content"] if isinstance(message["content"], list) else []:
            match block["type"]:
                case "text" if said["type"] == "assistant":
                    self._sitting.event("message" if is_own else "thinking", block["text"])
                case "thinking":
                    self._sitting.event("thinking", block["thinking"])
                case "tool_use":
                    self._sitting.event("tool", call_of(block["name"], block.get("input")))
                case "tool_result":
                    self._sitting.event("result", text_of(block.get("content")))

    def _read_partial(self, event: Json) -> None:
        if event["type"] == "message_start":
            self._streaming = event["message"]
            self._count(self._streaming)
        elif event["type"] == "message_delta" and self._streaming:
            counts = {name: count for name, count in event.get("usage", {}).items() if count}
            self._count(self._streaming | {"usage": self._streaming["usage"] | counts})

    def _count(self, message: Json) -> None:
        """Until the result has it all, only the main model's answers count: a report cannot be taken back."""
        self._answering_as = self._answering_as or message.get("model")
        self._model = self._model or self._answering_as or ""
        if message.get("usage") and message.get("model") == self._answering_as:
            self._answers[message.get("id", "")] = _tokens(message["usage"])
            self._meter.used[self._model] = sum(self._answers.values(), Usage())

    def _read_result(self, result: Json) -> None:
        sitting = self._sitting
        sitting.conversation.id = str(result.get("session_id") or sitting.conversation.id)
        if result.get("is_error") or result.get("subtype", "success") != "success":
            sitting.error = (
                joined(result.get("result"), *result.get("errors", []), by="\n") or result["subtype"]
            )
            sitting.is_at_a_limit = result.get("api_error_status") == 429
            sitting.has_spent_its_budget = self._is_capped and result.get("subtype") == "error_max_budget_usd"
        else:
            sitting.error, sitting.is_at_a_limit = None, False
            sitting.last_message = result.get("result") or sitting.last_message
        self._settle_usage(result)
        self._has_a_result = True

    def _settle_usage(self, result: Json) -> None:
        """`modelUsage` and the cost run on through a resumed conversation. `usage` does not, and lacks subagents'."""
        totals = {model: _of_a_model(used) for model, used in (result.get("modelUsage") or {}).items()}
        used = {model: total.since(self._before.get(model, Usage())) for model, total in totals.items()}
        if not totals and (cost := result.get("total_cost_usd")):
            totals = {"": Usage(usd=float(cost))}
            used = {
                self._model: _tokens(result.get("usage", {}))
                + totals[""].since(self._before.get("", Usage()))
            }
        if self._answers and used and self._model not in used:
            used[self._model] = used.pop(max(used, key=lambda model: used[model].input))
        self._sitting.conversation.totals |= totals
        self._meter.used |= used


def _tokens(usage: Json) -> Usage:
    cached, written = (int(usage.get(f"cache_{how}_input_tokens") or 0) for how in ("read", "creation"))
    return Usage(
        int(usage.get("input_tokens", 0)) + cached + written, int(usage.get("output_tokens", 0)), cached
    )


def _of_a_model(used: Json) -> Usage:
    cached, written = (int(used.get(f"cache{how}InputTokens", 0)) for how in ("Read", "Creation"))
    return Usage(
        int(used["inputTokens"]) + cached + written, int(used["outputTokens"]), cached, float(used["costUSD"])
    )
