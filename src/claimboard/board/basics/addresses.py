"""Which addresses the server may connect to when a user or an agent names one."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
# What `is_global` lets through, on some or all versions of Python.
ALSO_PRIVATE = [
    ip_network(network)
    for network in (
        "192.0.0.0/24",  # Protocol assignments
        "192.88.99.0/24",  # 6to4 relays
        "168.63.129.16/32",  # Azure's service for the machine itself
        "224.0.0.0/4",  # Multicast
        "2001::/23",  # Protocol assignments, among them Teredo, which wraps IPv4
        "2002::/16",  # 6to4, which wraps IPv4
        "3fff::/20",  # Documentation
    )
]


def unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 address stands for, if it stands for one."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def is_public(address: Address) -> bool:
    address = unwrapped(address)
    if isinstance(address, IPv6Address) and address not in GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in ALSO_PRIVATE)


@dataclass(frozen=True)
class Allowance:
    """One entry of FETCH_ALLOW: a name, an address or a network, on one port or on all."""

    place: str | IPv4Network | IPv6Network
    port: int | None = None

    @classmethod
    def parse(cls, entry: str) -> "Allowance":
        if network := _network(entry):
            return cls(network)
        try:
            url = urlsplit(entry if "://" in entry else f"//{entry}")
            if url.hostname and not url.path.strip("/") and "*" not in entry:
                name = url.hostname.removesuffix(".").encode("idna").decode()
                return cls(_network(name) or name, url.port)
        except ValueError:
            pass
        raise ValueError(f"{entry!r} is not a host, a host:port or a network such as 10.0.0.0/8")

    def covers(self, name: str, address: Address, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if isinstance(self.place, str):
            return self.place == name.lower().removesuffix(".")
        return unwrapped(address) in self.place


class Reach:
    """The public internet, and what FETCH_ALLOW adds to it."""

    def __init__(self, fetch_allow: str) -> None:
        self._allowances = [Allowance.parse(entry) for entry in fetch_allow.replace(",", " ").split()]

    def includes(self, name: str, address: Address, port: int) -> bool:
        return is_public(address) or any(allowed.covers(name, address, port) for allowed in self._allowances)


def _network(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None
