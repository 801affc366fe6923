"""Stands in for `claude` through a night. A task's title says how it goes, and each cost is also written to ~/spent."""

import json
import os
import sys
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path


def say(**line):
    print(json.dumps(line), flush=True)


def is_first_time(name):
    try:
        (Path.home() / name).mkdir()
    except FileExistsError:
        return False
    return True


def complete():
    lease = {"runId": os.environ["CLAIMBOARD_RUN_ID"], "leaseToken": os.environ["CLAIMBOARD_LEASE_TOKEN"]}
    headers = {
        "Authorization": f"Bearer {os.environ['CLAIMBOARD_TOKEN']}",
        "Content-Type": "application/json",
    }
    for _ in range(300):
        try:
            server = HTTPConnection(os.environ["CLAIMBOARD_URL"].removeprefix("http://"), timeout=5)
            server.request("POST", "/api/v1/complete_task", json.dumps(lease | {"outcome": "Done"}), headers)
            if server.getresponse().status == 200:
                return
        except (OSError, HTTPException):
            pass
        say(type="system", subtype="status")
        time.sleep(0.3)


def end(**result):
    cents = 1 + os.getpid() % 97
    with (Path.home() / "spent").open("a") as spent:
        print(cents, file=spent)
    used = {"inputTokens": 1000, "outputTokens": 100, "costUSD": cents / 100}
    say(type="result", subtype="success", modelUsage={"scripted": used}, **result)
    sys.exit(1 if result.get("is_error") else 0)


if __name__ == "__main__":
    prompt = sys.stdin.read()
    say(type="system", subtype="init", session_id="", model="scripted")
    if "Always fails" in prompt:
        end(is_error=True, result="It cannot be done")
    if "Hangs once" in prompt and is_first_time("hung"):
        time.sleep(600)
    if "Meets a limit" in prompt and is_first_time("limited"):
        say(type="rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": time.time() + 3})
        end(is_error=True, api_error_status=429, result="You have hit your limit")
    complete()
    end(result="Done")
