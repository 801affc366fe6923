"""A client of the REST door.

Importing httpx2 takes as long as all the rest of a command. It is worth that for TLS, proxies and streams, so
a plain call within this machine, which needs none of them, goes through the standard library.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlsplit

from claimboard.cli.refusals import Refused, refusal

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 5
ANSWER_SECONDS = 60  # Longer than the longest wait that an operation offers.
STREAM_SECONDS = 900  # The server says nothing while it reads a large file or writes one.
STREAM_TYPES = ("application/x-ndjson", "text/csv")
LARGEST_ATTACHMENT = 10 * 2**20
FILE_TYPES = ("application/octet-stream", "image/")
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Client:
    """Safe to share between threads. A redirect is not followed, so the token goes to `url` alone."""

    def __init__(self, url: str, token: str, timeout: float = ANSWER_SECONDS) -> None:
        self.url, self.token, self._timeout = url.rstrip("/"), token, timeout
        self._address = urlsplit(self.url)
        self._is_local = self._address.scheme == "http" and self._address.hostname in LOOPBACK
        self._credentials = {"Authorization": f"Bearer {token}"} if token else {}
        self._opened = ExitStack()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def http(self) -> "httpx2.Client":
        import httpx2

        http = httpx2.Client(
            base_url=self.url,
            headers=self._credentials,
            timeout=httpx2.Timeout(self._timeout, connect=CONNECT_SECONDS),
            trust_env=not self._is_local,  # No proxy can reach this machine's loopback.
        )
        return self._opened.enter_context(http)

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Raises Refused. When no answer came, its code is `unreachable` and the call may have been carried out."""
        # ASCII JSON, so that bytes of an argument that were not UTF-8 reach the server's check, which names the field.
        return self._request("POST", f"/api/v1/{operation}", json.dumps(arguments).encode())

    def get(self, path: str) -> Any:
        return self._request("GET", path, None)

    def attach(self, name: str, content: bytes, **place: str) -> Any:
        """`place` is a taskId or a runId, unless the token is a turn's. It is safe to repeat."""
        if len(content) > LARGEST_ATTACHMENT:
            raise refusal(
                "too_large", "An attachment may have up to 10 MiB.", "Compress the file, or cut it."
            )
        query = urlencode({"name": name, **place}, errors="replace")
        return self._request("POST", f"/api/v1/attachments?{query}", content, FILE_TYPES[0])

    def fetch(self, attachment_id: str) -> bytes:
        route = f"attachments/{quote(attachment_id, safe='', errors='replace')}"
        with self.stream("GET", route, FILE_TYPES) as response:
            return response.read()

    @contextmanager
    def stream(
        self, method: str, route: str, types: tuple[str, ...] = STREAM_TYPES, **options: Any
    ) -> Iterator["httpx2.Response"]:
        """An answer that is a file, to be read as it comes."""
        import httpx2

        timeout = httpx2.Timeout(STREAM_SECONDS, connect=CONNECT_SECONDS)
        with (
            self._reaching(httpx2.RequestError),
            self.http.stream(method, f"/api/v1/{route}", timeout=timeout, **options) as response,
        ):
            if not response.is_success:
                self._answer(response.status_code, response.read())
            if not response.headers.get("content-type", "").startswith(types):
                raise self._unreachable("the answer is not from Claimboard")
            yield response

    def _request(
        self, method: str, path: str, body: bytes | None, media_type: str = "application/json"
    ) -> Any:
        headers = {"Content-Type": media_type} if body else {}
        send = self._send_locally if self._is_local else self._send
        return self._answer(*send(method, path, body, headers))

    def _send(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        import httpx2

        with self._reaching(httpx2.RequestError):
            response = self.http.request(method, path, content=body, headers=headers)
        return response.status_code, response.content

    def _send_locally(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        from http.client import HTTPConnection, HTTPException

        with (
            self._reaching(OSError, HTTPException),
            closing(HTTPConnection(self._address.netloc, timeout=self._timeout)) as connection,
        ):
            connection.request(
                method, quote(self._address.path, "/%") + path, body, self._credentials | headers
            )
            with connection.getresponse() as response:
                return response.status, response.read()

    def _answer(self, status: int, body: bytes) -> Any:
        """A response's JSON, or its refusal raised."""
        try:
            answer = json.loads(body)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and 200 <= status < 300:
            return answer
        if isinstance(answer, dict) and {"error", "message", "hint"} <= answer.keys():
            raise Refused(answer)
        raise self._unreachable(f"HTTP {status}, and not from Claimboard")

    @contextmanager
    def _reaching(self, *failures: type[Exception]) -> Iterator[None]:
        try:
            yield
        except failures as error:
            raise self._unreachable(str(error) or type(error).__name__) from error

    def _unreachable(self, why: str) -> Refused:
        hint = "Check that the server is running, and that this is its address."
        return refusal("unreachable", f"No answer from {self.url} ({why}).", hint)
