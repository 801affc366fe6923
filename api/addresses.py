"""Where a request came from, and the address at which it reached the server."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from starlette.requests import Request

from claimboard.board.basics.settings import Settings

MCP_PATH = "/api/mcp"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
SCOPE = "agent"


def is_loopback(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")


def origin_of(request: Request) -> str:
    """The public address, or else the one that the client used: to OAuth, localhost is not 127.0.0.1."""
    settings: Settings = request.app.state.board.settings
    if settings.public_url and not is_loopback(settings.public_url):
        return settings.base_url.lower()
    return f"{request.scope['scheme']}://{request.headers['host'].lower()}"


def is_from_this_machine(request: Request) -> bool:
    """A proxy on this machine may hide its visitors' addresses, but not the name by which they came."""
    host = request.client.host if request.client else ""
    return is_loopback(origin_of(request)) and host in ("127.0.0.1", "::1")


def peer_of(request: Request) -> str:
    """Whom attempts are counted against. One household has a whole IPv6 network."""
    host = request.client.host if request.client else ""
    with suppress(ValueError):
        if isinstance(address := ip_address(host), IPv6Address):
            return str(address.ipv4_mapped or ip_network((address, 64), strict=False))
    return host
