"""The one way in which the server calls an address that a user or an agent gave it."""

import asyncio
import socket
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from ipaddress import ip_address

import httpx2

from claimboard.board.basics.addresses import Address, Reach

Resolver = Callable[[str], Awaitable[list[str]]]

SECONDS = 10
MAX_BYTES = 2 * 1024 * 1024
REDIRECTS = 5
# How long one of a name's addresses may take to accept a connection before the next is tried.
NEXT_ADDRESS_SECONDS = 3
USUAL_HEADERS = {"User-Agent": "Claimboard", "Accept-Encoding": "gzip"}
# A look-up cannot be cancelled, so those that hang must not fill a pool that other work needs.
LOOKUPS = ThreadPoolExecutor(64, "resolve")


class FetchError(Exception):
    """No answer was had. The message is a sentence for people, with no path, query or words of the other side's."""


class Forbidden(FetchError):
    """The server may not fetch this address."""


class Unreachable(FetchError):
    """The address was tried, and gave no usable answer."""


@dataclass(frozen=True)
class Fetched:
    status: int
    headers: httpx2.Headers
    url: httpx2.URL  # Where the redirects ended.
    redirects: int
    body: bytes = b""
    truncated: bool = False  # The body went on past `max_bytes`.

    @property
    def retry_after(self) -> float | None:
        """The seconds for which it asks to be left alone, whether it gave a number or a date."""
        given = self.headers.get("Retry-After", "")
        if given.isdecimal():
            return float(given)
        with suppress(OverflowError, ValueError):
            if date := parsedate_tz(given):
                return max(mktime_tz(date) - time.time(), 0)
        return None

    @property
    def text(self) -> str:
        charset = {"Content-Type": self.headers.get("Content-Type", "")}
        return httpx2.Response(self.status, headers=charset, content=self.body).text


async def resolve_by_system(name: str) -> list[str]:
    found = await asyncio.get_running_loop().run_in_executor(
        LOOKUPS, socket.getaddrinfo, name, None, socket.AF_UNSPEC, socket.SOCK_STREAM
    )
    return [str(entry[4][0]) for entry in found]


class Fetcher:
    """`await Fetcher(settings.fetch_allow).fetch(url)`. Keep one: making it loads the trusted certificates."""

    def __init__(
        self, fetch_allow: str, resolve: Resolver = resolve_by_system, tls: ssl.SSLContext | None = None
    ) -> None:
        self._reach = Reach(fetch_allow)
        self._resolve = resolve
        self._tls = tls or httpx2.create_ssl_context()

    async def fetch(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        seconds: float = SECONDS,
        max_bytes: int = MAX_BYTES,
        redirects: int = REDIRECTS,
        wants_body: Callable[[Fetched], bool] = lambda head: True,
    ) -> Fetched:
        """Gives the answer, whatever its status, or raises a FetchError. With `redirects=0`, a redirect is the answer.

        `seconds` covers everything from the first look-up to the last byte. `max_bytes` counts after decompression.
        """
        client = httpx2.AsyncClient(
            transport=_PinningTransport(self, self._tls), trust_env=False, timeout=None, headers=USUAL_HEADERS
        )
        try:
            async with asyncio.timeout(seconds), client:
                request = client.build_request(method, url, headers=headers, content=content)
                for followed in range(redirects + 1):
                    # The client could follow redirects itself, but would read their bodies without limit.
                    async with aclosing(await client.send(request, stream=True)) as response:
                        if not (redirects and response.next_request):
                            head = Fetched(response.status_code, response.headers, request.url, followed)
                            if not (max_bytes and wants_body(head)):
                                return head
                            body = await _read(response, max_bytes + 1)
                            return replace(head, body=body[:max_bytes], truncated=len(body) > max_bytes)
                        request = response.next_request
        except TimeoutError:
            raise Unreachable(f"There was no full answer within {seconds:g} seconds.") from None
        except (httpx2.InvalidURL, ValueError):
            raise Forbidden("It is not a valid address.") from None
        except (httpx2.HTTPError, OSError) as error:
            raise Unreachable(_explain(error)) from None
        raise Unreachable(f"It redirects more than {redirects} times.")

    async def vet(self, name: str, port: int) -> list[Address]:
        """Those of a host's addresses to which the server may connect. There is at least one."""
        try:
            addresses = [ip_address(name)]
        except ValueError:
            try:
                addresses = [ip_address(found) for found in dict.fromkeys(await self._resolve(name))]
            except OSError:
                raise Unreachable(f"The name {name[:255]} was not found.") from None
        if vetted := [address for address in addresses if self._reach.includes(name, address, port)]:
            return vetted
        raise Forbidden(f"{name[:255]} is not a public address, and is not in CLAIMBOARD_FETCH_ALLOW.")


class _PinningTransport(httpx2.AsyncHTTPTransport):
    """Connects to the very address that was vetted, so that a name cannot change its answer in between."""

    def __init__(self, fetcher: Fetcher, tls: ssl.SSLContext) -> None:
        # A connection kept open would serve another name at that address without proof of its certificate.
        super().__init__(verify=tls, limits=httpx2.Limits(max_keepalive_connections=0))
        self._fetcher = fetcher

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, name = request.url, request.url.raw_host.decode("ascii")
        port = {"http": 80, "https": 443}.get(url.scheme) if url.port is None else url.port
        if url.scheme not in ("http", "https") or not name or port is None or not 0 < port < 65_536:
            raise Forbidden("It is not a valid http or https address.")

        def pinned(address: Address, connect_seconds: float | None) -> httpx2.Request:
            return httpx2.Request(
                request.method,
                url.copy_with(host=str(address)),
                headers=request.headers,
                stream=request.stream,
                extensions={"sni_hostname": name, "timeout": {"connect": connect_seconds}},
            )

        *others, last = await self._fetcher.vet(name, port)
        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await super().handle_async_request(pinned(address, NEXT_ADDRESS_SECONDS))
        return await super().handle_async_request(pinned(last, None))


async def _read(response: httpx2.Response, enough: int) -> bytes:
    # Nested compression can take hours of work to yield one byte, and no timeout would interrupt that.
    if len(response.headers.get_list("Content-Encoding", split_commas=True)) > 1:
        raise Unreachable("Its answer is compressed more than once.")
    body = bytearray()
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) >= enough:
                break
    return bytes(body)


def _explain(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "Its TLS certificate is expired, untrusted or for another name."
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLWantReadError):
            return "No TLS connection could be agreed."
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx2.ConnectError):
        return "No connection could be made."
    return "Its answer broke off, or was not valid HTTP."
