"""A client of the REST door."""

import json
import ssl
from typing import Any

import httpx2

from cli.refusals import Refused, refusal

__all__ = ["Client", "Refused"]

# Longer than the longest wait that an operation offers.
TIMEOUT = httpx2.Timeout(60, connect=5)
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Client:
    """Safe to share between threads. A redirect is not followed, so the token goes to `url` alone."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self.token = token
        # A plain call within this machine goes past any proxy, and spares the time of loading certificates.
        is_local = url.startswith("http:") and httpx2.URL(url).host in LOOPBACK
        self.http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=TIMEOUT,
            trust_env=not is_local,
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_local else True,
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Raises Refused. When no answer came, its code is `unreachable` and the call may have been carried out."""
        # ASCII JSON, so that bytes of an argument that were not UTF-8 reach the server's check, which names the field.
        body, headers = json.dumps(arguments), {"Content-Type": "application/json"}
        return self.request("POST", f"/api/v1/{operation}", content=body, headers=headers)

    def request(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self.http.request(method, path, **options)
        except httpx2.RequestError as error:
            raise self.unreachable(str(error) or type(error).__name__) from error
        return self.answer(response)

    def answer(self, response: httpx2.Response) -> Any:
        """The JSON of a response that has been read, or its refusal raised."""
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not (
            response.is_success or {"error", "message", "hint"} <= answer.keys()
        ):
            raise self.unreachable(f"HTTP {response.status_code}, and not from Claimboard")
        if not response.is_success:
            raise Refused(answer)
        return answer

    def close(self) -> None:
        self.http.close()

    def unreachable(self, why: str) -> Refused:
        hint = "Check that the server is running, and that this is its address."
        return refusal("unreachable", f"No answer from {self.url} ({why}).", hint)
