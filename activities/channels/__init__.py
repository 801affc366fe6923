"""The ways in which a notification travels. Each `send` says how it went, or raises Undelivered."""

from claimboard.activities.fetching import Fetcher, FetchError

SEND_SECONDS = 15


class Undelivered(Exception):
    """People read its message, which holds no secret."""

    def __init__(self, reason: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after


class Gone(Undelivered):
    """The receiver will never take anything again."""


async def post(fetcher: Fetcher, url: str, headers: dict[str, str], body: bytes) -> str:
    """Only a 2xx counts. A redirect is not followed, and the answer's body is not read."""
    try:
        answer = await fetcher.fetch(
            url, method="POST", headers=headers, content=body, seconds=SEND_SECONDS, max_bytes=0, redirects=0
        )
    except FetchError as error:
        raise Undelivered(str(error)) from None
    outcome = f"It answered {answer.status}."
    if answer.status == 410:
        raise Gone(outcome)
    if answer.status not in range(200, 300):
        raise Undelivered(outcome, answer.status, answer.retry_after)
    return outcome
