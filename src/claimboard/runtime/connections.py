"""Keeps clients that send nothing, or never finish, from using up the process's sockets or memory."""

import asyncio
import resource

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEAD_BYTES = 2**20


def protocol(share_of_open_files: float) -> type[HttpToolsProtocol]:
    """For one server. Past its share, each new connection closes the one that has been silent for longest."""
    room = share_of_open_files * resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    silent: dict[HttpToolsProtocol, None] = {}  # Those whose client is next to speak, oldest first.

    class Connection(HttpToolsProtocol):
        _head_bytes: int | None = 0  # None from the end of a request's head to the end of its body.

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            silent[self] = None
            self._time_the_head()
            if len(self.connections) > room:
                oldest = next(iter(silent))
                del silent[oldest]
                self.connections.discard(oldest)
                oldest.transport.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            self._unset_keepalive_if_required()
            silent.pop(self, None)

        def data_received(self, data: bytes) -> None:
            if self in silent:
                silent[self] = silent.pop(self)
            if self._head_bytes is not None:
                self._head_bytes += len(data)
            super().data_received(data)
            if (self._head_bytes or 0) > MOST_HEAD_BYTES:
                self.send_400_response("The request's headers are too large.")
            elif self._head_bytes is not None and self in silent:
                self._time_the_head()

        def on_headers_complete(self) -> None:
            self._head_bytes = None
            super().on_headers_complete()

        def on_message_complete(self) -> None:
            self._head_bytes = 0
            if not self.cycle.response_complete:
                silent.pop(self, None)
            super().on_message_complete()

        def on_response_complete(self) -> None:
            if not (self.pipeline or self.transport.is_closing()):
                silent[self] = None
            super().on_response_complete()

        def _time_the_head(self) -> None:
            """Uvicorn times only the silence that follows a response."""
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    return Connection
