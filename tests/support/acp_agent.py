"""A small agent that speaks the Agent Client Protocol. Each prompt takes the next list of steps from ~/script.

A step is an update, {"ask": a tool call}, {"sh": a line}, {"error": …} or {"result": …}. ~/heard gets all its input.
"""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT, HEARD = Path.home() / "script", Path.home() / "heard"
KINDS = ("allow_always", "allow_once", "reject_once")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(update):
    send(method="session/update", params={"sessionId": "one", "update": update})


def receive():
    if not (line := sys.stdin.readline()):
        sys.exit()
    with HEARD.open("a") as file:
        file.write(line)
    return json.loads(line)


def take_steps():
    steps, *later = json.loads(SCRIPT.read_text())
    SCRIPT.write_text(json.dumps(later))
    for step in steps:
        if "ask" in step:
            options = [{"optionId": kind, "name": kind, "kind": kind} for kind in KINDS]
            params = {"sessionId": "one", "toolCall": {"toolCallId": str(id(step)), **step["ask"]}}
            send(id="leave", method="session/request_permission", params=params | {"options": options})
            receive()
        elif "sh" in step:
            subprocess.run(step["sh"], shell=True, stdin=subprocess.DEVNULL)
        elif "sessionUpdate" in step:
            update(step)
        else:
            return step
    return {"result": {"stopReason": "end_turn"}}


def answer(method):
    if method == "initialize":
        abilities = {"loadSession": True, "mcpCapabilities": {"http": True}}
        return {"result": {"protocolVersion": 1, "agentCapabilities": abilities}}
    if method == "session/load":
        if (Path.home() / "forgetful").exists():
            return {"error": {"code": -32002, "message": "Resource not found"}}
        update({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "History"}})
    return take_steps() if method == "session/prompt" else {"result": {"sessionId": "one"}}


if __name__ == "__main__":
    print("A banner, which is no JSON", flush=True)
    while True:
        request = receive()
        send(id=request["id"], **answer(request["method"]))
