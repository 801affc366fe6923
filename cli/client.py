"""A client of the REST door."""

from typing import Any

import httpx2

# Longer than the longest wait that an operation offers.
TIMEOUT = httpx2.Timeout(60, connect=5)


class Refused(Exception):
    """The server's refusal: `body` has its code, message, hint and any further fields."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(f"{body['error']}: {body['message']}")
        self.body = body
        self.code: str = body["error"]


class Client:
    """Safe to share between threads."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        self.token = token
        self.http = httpx2.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT
        )

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Raises Refused. When no answer came, its code is `unreachable` and the call may have been carried out."""
        try:
            response = self.http.post(f"/api/v1/{operation}", json=arguments)
        except httpx2.TransportError as error:
            raise self._unreachable(str(error) or type(error).__name__) from error
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not (
            response.is_success or {"error", "message", "hint"} <= answer.keys()
        ):
            raise self._unreachable(f"HTTP {response.status_code}, and not from Claimboard")
        if not response.is_success:
            raise Refused(answer)
        return answer

    def close(self) -> None:
        self.http.close()

    def _unreachable(self, why: str) -> Refused:
        hint = "Check that the server is running, and that this is its address."
        return Refused(
            {"error": "unreachable", "message": f"No answer from {self.url} ({why}).", "hint": hint}
        )
