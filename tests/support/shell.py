"""A user's shell: a home of its own, in which `claimboard` is run as some member."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
from click.testing import CliRunner

from claimboard.cli.main import main
from claimboard.cli.presence import SET_BY_AGENTS
from tests.support.server import CLAIMBOARD, environment
from tests.support.waiting import eventually

ELSEWHERE = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
NOT_INHERITED = (*ELSEWHERE, *SET_BY_AGENTS)


class Shell:
    def __init__(self, home, url, env=None):
        self.home, self.url, self._started = Path(home), url, []
        self.base = env or {name: value for name, value in environment().items() if name not in NOT_INHERITED}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()  # Each command's keeper then ends that command.
            process.wait()

    def env(self, member, **more):
        own = {"HOME": str(self.home), "PATH": f"{Path(CLAIMBOARD).parent}:{self.base['PATH']}"}
        login = {"CLAIMBOARD_URL": self.url, "CLAIMBOARD_TOKEN": member.token} if member else {}
        return self.base | own | login | more

    def __call__(self, member, *arguments, input=None, code=0, **env):
        """Runs a command in this process, which is quick. `member` may be None, and so may `code`, for any."""
        env = dict.fromkeys(os.environ) | self.env(member, **env)
        result = CliRunner().invoke(main, arguments, input=input, env=env, catch_exceptions=False)
        assert code in (None, result.exit_code), result.output
        return result

    def json(self, member, *arguments, **options):
        return json.loads(self(member, *arguments, "--json", **options).stdout)

    def start(self, member, *arguments, program=CLAIMBOARD, cwd=None, **env):
        """A process whose output and errors go to the file `process.log`."""
        log = self.home / f"process-{len(self._started)}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [program, *arguments],
                env=self.env(member, **env),
                cwd=cwd or self.home,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        process.log = log
        self._started.append(process)
        return process

    def run(self, member, *arguments, code=0, **options):
        """Runs a process to its end, and gives what it printed."""
        process = self.start(member, *arguments, **options)
        assert process.wait(120) == code, process.log.read_text(errors="replace")[-3000:]
        return process.log.read_text(errors="replace")

    def runner(self, member, script, *options, **env):
        return self.start(member, "agent", *options, "--", "sh", "-c", script, **env)

    def on_terminal(self, member, *arguments, typed="", cwd=None, **env):
        ours, theirs = pty.openpty()
        os.write(ours, typed.encode())
        env = self.env(member, COLUMNS="100", TERM="xterm", **env)
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        with subprocess.Popen([CLAIMBOARD, *arguments], env=env, cwd=cwd or self.home, **streams):
            os.close(theirs)
            shown = b""
            with suppress(OSError):  # How Linux says that the other side has closed.
                while chunk := os.read(ours, 65_536):
                    shown += chunk
        os.close(ours)
        return shown.decode()

    def lines(self, name, count=1):
        """Waits until a script has written this many lines to a file, and gives all that it has written."""
        file = self.home / name
        eventually(lambda: file.exists() and file.read_text().count("\n") >= count)
        return file.read_text().splitlines()

    def open_gate(self, name="go"):
        (self.home / name).touch()


def gate(name="go"):
    """A line of shell that waits for `open_gate`."""
    return f"until [ -e {name} ]; do sleep 0.1; done"


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_suspended(pid):
    return psutil.Process(int(pid)).status() == psutil.STATUS_STOPPED


def kill(pid):
    os.kill(int(pid), signal.SIGKILL)


def interrupt(process):
    """Ctrl-C at its most awkward: on Linux, by way of a thread that is not the main one."""
    thread = psutil.Process(process.pid).threads()[-1].id if psutil.LINUX else process.pid
    os.kill(thread, signal.SIGINT)


def closed(person, thread_id):
    """Waits for a thread to close, and gives it."""
    eventually(lambda: person.get_thread(threadId=thread_id)["closedAt"], every=0.1)
    return person.get_thread(threadId=thread_id)
