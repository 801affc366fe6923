"""Calling the `git` program, so that neither the caller's environment nor a person's settings change the answer."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

LONGEST_SECONDS = 3600  # A first fetch can be slow, but a remote that hangs must not hold a turn for ever.
GRACE_SECONDS = 2
NAME, EMAIL = "Claimboard", "claimboard@localhost"

# Every other GIT_ variable says which repository is meant or how to show it, as they do inside a hook.
INHERITED = (
    *("GIT_SSH", "GIT_SSL_", "GIT_HTTP_", "GIT_PROXY_", "GIT_ASKPASS", "GIT_ALLOW_PROTOCOL", "GIT_EXEC_PATH"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"),
    *("GIT_USER", "GIT_PASS", "GIT_TOKEN"),  # Not git's own, but credential helpers often read them.
)
ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_AUTHOR_NAME": NAME,
    "GIT_AUTHOR_EMAIL": EMAIL,
    "GIT_COMMITTER_NAME": NAME,
    "GIT_COMMITTER_EMAIL": EMAIL,
}
SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "commit.gpgSign=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=false",
    "protocol.version=2",
    "safe.bareRepository=all",
)


class GitError(Exception):
    """Git could not do what was asked. The message ends with git's own words."""


class Git:
    """`folder` is the top of a working tree, or a bare repository. Git never looks above it for another."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None, locks: Sequence[int] = ()) -> None:
        """Git holds the files in `locks` open, for it goes on if this process is killed."""
        self._locks = locks
        self.folder = Path(folder).absolute()
        self._env = {"GIT_CEILING_DIRECTORIES": str(self.folder.resolve().parent), **(env or {})}

    def __call__(
        self, *args: str, input: str | bytes | None = None, env: Mapping[str, str] | None = None
    ) -> str:
        """What it printed, without the last newline. Bytes that are not UTF-8 survive, as in file names."""
        return os.fsdecode(self.run(*args, input=input, env=env).stdout).removesuffix("\n")

    def holds(self, *args: str) -> bool:
        """For a question that git answers with 0 or 1. Any other exit is an error, and never a no."""
        return self.run(*args, allow=(0, 1)).returncode == 0

    def fields(self, *args: str, input: str | bytes | None = None) -> list[str]:
        """For output in which each field ends with NUL, as `-z` asks."""
        return self(*args, input=input).split("\0")[:-1]

    def run(
        self,
        *args: str,
        input: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
        allow: tuple[int, ...] = (0,),
        timeout: float = LONGEST_SECONDS,
    ) -> subprocess.CompletedProcess[bytes]:
        """Raises GitError unless the exit code is one of `allow`."""
        with self.start(*args, env=env) as process:
            try:
                output, errors = process.communicate(os.fsencode(input or b""), timeout)
            except subprocess.TimeoutExpired:
                end(process)
                raise GitError(f"git {_verb(args)} did not finish in {timeout:.0f} s.") from None
            except BaseException:
                end(process)
                raise
        if process.returncode not in allow:
            raise failure(args, errors or output or f"exit code {process.returncode}".encode())
        return subprocess.CompletedProcess(args, process.returncode, output, errors)

    def start(self, *args: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        """In a session of its own, which has no terminal on which ssh could ask for a password."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(INHERITED) or not name.startswith(("GIT_", "CLAIMBOARD_"))
        }
        settings = [word for setting in SETTINGS for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *settings, *args],
                env={**inherited, **ENVIRONMENT, **self._env, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=self._locks,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(f"git could not be started: {error}") from error


def failure(args: tuple[str, ...], words: bytes) -> GitError:
    return GitError(f"git {_verb(args)} failed: {words.decode(errors='replace').strip()}")


def end(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, so that git removes its lock files."""
    for sent in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, sent)
            process.wait(GRACE_SECONDS)
            return


def _verb(args: tuple[str, ...]) -> str:
    """The other arguments stay out of messages, since an address may hold a password."""
    return next((word for word in args if not word.startswith("-") and "=" not in word), "")
