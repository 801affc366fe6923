import asyncio
import gzip
import itertools

import pytest

from claimboard.activities.fetching import Fetcher, Forbidden, Unreachable
from tests.support.receiver import Receiver


def get(fetcher, url, **options):
    return asyncio.run(fetcher.fetch(url, **options))


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "inside.test", "2130706433", "[::ffff:127.0.0.1]", "allowed.test@inside.test"]
)
def test_a_private_address_is_not_fetched_however_it_is_spelt(fetcher, site, host):
    with pytest.raises(Forbidden, match="FETCH_ALLOW"):
        get(fetcher("allowed.test"), f"http://{host}:{site.port}/")
    assert not site.requests


@pytest.mark.parametrize("target", ["http://inside.test:{}/x", "//127.0.0.1:{}/x", "ftp://allowed.test:{}/x"])
def test_a_redirect_is_vetted_too(fetcher, site, target):
    site.serve("/away", 302, Location=target.format(site.port))
    with pytest.raises(Forbidden):
        get(fetcher("allowed.test"), f"http://allowed.test:{site.port}/away")
    assert [request.path for request in site.requests] == ["/away"]


@pytest.mark.parametrize(
    "url",
    [
        "",
        "http://",
        "http://[",
        "http://a.test:99999/",
        "http://a.test/\n",
        "http://xn--/",
        "gopher://a.test/",
    ],
)
def test_a_malformed_address_is_refused(fetcher, url):
    with pytest.raises(Forbidden):
        get(fetcher(""), url)


def test_it_connects_to_the_address_that_it_vetted_and_looks_up_once(fetcher, site, looked_up):
    site.serve("/page?q=1", body="Grüße".encode("latin-1"), Content_Type="text/plain; charset=latin-1")
    answer = get(fetcher("allowed.test"), f"http://me:pw@allowed.test:{site.port}/page?q=1")
    assert (answer.status, answer.text, answer.truncated) == (200, "Grüße", False)
    assert looked_up == ["allowed.test"]
    assert site.requests[0].headers["host"] == f"allowed.test:{site.port}"
    assert site.requests[0].headers["authorization"] == "Basic bWU6cHc="


def test_of_a_names_addresses_only_those_within_reach_are_tried(site):
    async def resolve(_):
        return ["::ffff:127.0.0.2", "127.0.0.1"]

    vetted = asyncio.run(Fetcher("127.0.0.1", resolve).vet("both.test", site.port))
    assert list(map(str, vetted)) == ["127.0.0.1"]


def test_the_certificate_must_be_for_the_name(fetcher, certified, mock_ports):
    with Receiver(certified("right.test")) as site:
        mock_ports.add(site.port)
        assert get(fetcher(), f"https://right.test:{site.port}/").status == 200
        site.serve("/on", 302, Location=f"https://wrong.test:{site.port}/secret")
        for url in (f"https://wrong.test:{site.port}/secret", f"https://right.test:{site.port}/on"):
            with pytest.raises(Unreachable, match="certificate"):
                get(fetcher(), url)
        assert not site.at("/secret")


def test_proxy_variables_are_ignored(fetcher, site, monkeypatch, dead_port):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{dead_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert get(fetcher(), site.url).status == 200


def test_redirects_are_bounded(fetcher, site):
    loop = site.serve("/loop", 302, Location="/loop", body=lambda: itertools.repeat(b"x" * 1000))
    with pytest.raises(Unreachable, match="more than 5"):
        get(fetcher(), loop)
    assert len(site.requests) == 6
    assert get(fetcher(), loop, redirects=0, max_bytes=0).status == 302


def test_size_is_bounded_after_decompression(fetcher, site):
    packed = gzip.compress(bytes(20_000_000))
    answer = get(fetcher(), site.serve("/big", body=packed, Content_Encoding="gzip"), max_bytes=100_000)
    assert (len(answer.body), answer.truncated) == (100_000, True)
    assert not get(fetcher(), site.serve("/fits", body=b"12345"), max_bytes=5).truncated
    with pytest.raises(Unreachable, match="more than once"):
        get(fetcher(), site.serve("/nested", body=gzip.compress(packed), Content_Encoding="gzip, gzip"))


def test_time_is_bounded_in_total(fetcher, site):
    def drip():
        while not site.closing.wait(0.01):
            yield b"."

    for url in (site.serve("/drip", body=drip), site.hang("/silent")):
        with pytest.raises(Unreachable, match="within"):
            get(fetcher(), url, seconds=0.2)
    with pytest.raises(Unreachable, match="within"):
        get(Fetcher("", lambda _: asyncio.Future()), "http://slow.test/", seconds=0.05)


def test_each_failure_says_what_happened(fetcher, site, dead_port):
    for url, words in [
        ("http://missing.test/", "not found"),
        (f"http://127.0.0.1:{dead_port}/", "No connection"),
        (f"https://127.0.0.1:{site.port}/", "No TLS"),
        (site.serve("/short", body=b"abc", Content_Length="9"), "broke off"),
        (site.serve("/garbled", body=b"abc", Content_Encoding="gzip"), "not valid"),
    ]:
        with pytest.raises(Unreachable, match=words):
            get(fetcher(), url)
