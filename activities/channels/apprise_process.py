"""Sends one notification through Apprise. The order comes on standard input, and a failure goes to standard output.

An Apprise URL can name any host, protocol or local file, and a workspace's owner need not be whoever runs the
server. Apprise opens its own connections, so the guard is an audit hook, which only a whole process can have.
"""

import json
import resource
import socket
import sys
from collections import defaultdict
from contextlib import redirect_stdout, suppress
from ipaddress import ip_address
from typing import Any

import apprise

from claimboard.board.basics.addresses import Reach

MAX_MEMORY = 2**30
ADDRESSED = ("socket.connect", "socket.sendto", "socket.sendmsg")
LOCAL_EFFECTS = ("subprocess.", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "syslog.")


class Confinement:
    """Vets the very address of every connection, whichever library makes it."""

    def __init__(self, reach: Reach) -> None:
        self.refused = False
        self._reach = reach
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self._look_up = socket.getaddrinfo

    def begin(self) -> None:
        socket.getaddrinfo = self._look_up_and_remember  # FETCH_ALLOW may hold names.
        sys.addaudithook(self._audit)
        with suppress(ValueError):  # macOS has no such limit.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))

    def _look_up_and_remember(self, host: Any, *arguments: Any, **options: Any) -> Any:
        found = self._look_up(host, *arguments, **options)
        for entry in found:
            self._names[str(entry[4][0])].add(str(host))
        return found

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith(LOCAL_EFFECTS):
            raise PermissionError(event)
        if event in ADDRESSED and arguments[1] is not None and not self._may_reach(arguments[1]):
            self.refused = True
            raise PermissionError(event)

    def _may_reach(self, destination: Any) -> bool:
        try:
            host, port, *_ = destination if isinstance(destination, tuple) else ()
            address = ip_address(host)
        except ValueError:  # A Unix socket, or a name that the system would look up unseen.
            return False
        return any(self._reach.includes(name, address, port) for name in (host, *self._names[host]))


def _send(url: str, fetch_allow: str, title: str, body: str) -> str:
    confinement = Confinement(Reach(fetch_allow))
    confinement.begin()
    # Options such as template= and keyfile= may name no file and no address.
    asset = apprise.AppriseAsset(
        app_id="Claimboard", allow_path="", allow_url="", async_mode=False, http_redirects=False
    )
    service = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        return "Apprise does not take this URL: it is mistyped or incomplete, or names a file."
    if apprise.Apprise(service, asset=asset).notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        return ""
    if confinement.refused:
        return "Its host is not a public address, and is not in CLAIMBOARD_FETCH_ALLOW."
    return "The service could not be reached, or did not take it. Check the URL's host and token."


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        _failure = _send(**json.load(sys.stdin))
    sys.stdout.write(_failure)
