"""The hook that Claude Code and Codex run in place of asking for permission. It relays the request to the runner."""

import os
import shlex
import socket
import sys

ADDRESS = "CLAIMBOARD_PERMISSION_SOCKET"
# -E and -P, so that a project's own `claimboard` folder is never run in place of this one.
COMMAND = "exec " + shlex.join([sys.executable, "-E", "-P", "-m", "claimboard.cli.runner.presets.hook"])
# The server's hold is what ends the wait. Node's timers can be no longer than 24 days.
HANDLER = {"type": "command", "command": COMMAND, "timeout": 20 * 86_400}

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as runner, runner.makefile("rb") as answer:
        runner.connect(os.environ[ADDRESS])
        runner.sendall(sys.stdin.buffer.read())
        runner.shutdown(socket.SHUT_WR)
        sys.stdout.buffer.write(answer.read())
