"""The rule alone: nothing here opens a socket."""

from ipaddress import ip_address

import pytest
from pydantic import ValidationError

from claimboard.board.basics.addresses import Reach, is_public
from claimboard.board.basics.settings import Settings

PRIVATE_IPV4 = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.7.7 172.16.0.1 192.0.0.200 192.168.1.1 198.18.0.1
    224.0.0.1 240.0.0.1 255.255.255.255"""
WRAPPINGS = ["{}", "::ffff:{}", "64:ff9b::{}", "::{}", "::ffff:0:{}", "64:ff9b:1::{}"]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_private_ipv4_address_is_private_in_any_wrapping(wrapping):
    for address in PRIVATE_IPV4.split():
        assert not is_public(ip_address(wrapping.format(address))), address


def test_only_global_unicast_ipv6_is_public():
    for address in ["::", "::1", "fe80::1%eth0", "fec0::1", "fd12::1", "ff0e::1", "2002:7f00:1::", "2001::1"]:
        assert not is_public(ip_address(address)), address
    for address in ["11.22.33.44", "2a00::1", "::ffff:11.22.33.44", "64:ff9b::11.22.33.44"]:
        assert is_public(ip_address(address)), address


def test_fetch_allow_takes_names_addresses_networks_and_ports_as_people_type_them():
    reach = Reach(" CI.lan. ,10.1.0.0/16, http://192.168.1.5:8080/,[fd12::1]:81 ::1,")
    for name, address, port, included in [
        ("ci.lan", "10.9.9.9", 80, True),
        ("not-ci.lan", "10.9.9.9", 80, False),
        ("any.lan", "10.1.2.3", 80, True),
        ("any.lan", "192.168.1.5", 8080, True),
        ("any.lan", "192.168.1.5", 8081, False),
        ("any.lan", "fd12::1", 81, True),
        ("any.lan", "::1", 80, True),
    ]:
        assert reach.includes(name, ip_address(address), port) is included, (name, address, port)


@pytest.mark.parametrize("entry", ["*.lan", "10.0.0.0/99", "ci.lan:http", "ci.lan/path"])
def test_an_entry_that_would_never_match_is_refused_at_the_start(entry):
    with pytest.raises(ValidationError, match="is not a host"):
        Settings(fetch_allow=entry)
