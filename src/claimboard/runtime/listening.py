"""Opens a process's port before anything slow starts, so that a port in use is reported at once."""

import os
import socket

from claimboard.board.basics.refusals import CannotStart


def listen(host: str, port: int, remedy: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. {remedy}"
        ) from None
