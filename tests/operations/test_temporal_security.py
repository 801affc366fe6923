"""TLS and API keys, through a proxy of the test's own, since the local Temporal server has neither."""

import asyncio
import ssl
from contextlib import asynccontextmanager

import pytest
import trustme
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived
from structlog.testing import capture_logs

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings
from claimboard.runtime.temporal import connection
from claimboard.runtime.temporal.embedded import temporal_address
from claimboard.runtime.temporal.security import check_temporal_settings
from tests.support.ports import dead_address

AUTHORITY = trustme.CA()


@pytest.fixture
def files(tmp_path):
    client = AUTHORITY.issue_cert("client.test")
    blobs = {"ca": AUTHORITY.cert_pem, "cert": client.cert_chain_pems[0], "key": client.private_key_pem}
    for name, blob in blobs.items():
        blob.write_to_path(tmp_path / name)
    return {f"temporal_tls_{name}": tmp_path / name for name in blobs}


@asynccontextmanager
async def tls_in_front_of(server, client_certificates=ssl.CERT_NONE):
    """Yields its address, and the headers of the first request on each connection."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert("temporal.test").configure_cert(context)
    AUTHORITY.configure_trust(context)
    context.verify_mode = client_certificates
    context.set_alpn_protocols(["h2"])
    requests, ends = [], []

    async def forward(reader, writer, observer=None):
        while data := await reader.read(65_536):
            events = observer.receive_data(data) if observer and not requests else []
            requests.extend(dict(event.headers) for event in events if isinstance(event, RequestReceived))
            writer.write(data)

    async def relay(reader, writer):
        host, port = temporal_address(server.settings).split(":")
        back_reader, back_writer = await asyncio.open_connection(host, port)
        ends.extend([writer, back_writer])
        observer = H2Connection(H2Configuration(client_side=False))
        observer.initiate_connection()
        await asyncio.gather(forward(reader, back_writer, observer), forward(back_reader, writer))

    proxy = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    try:
        yield f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}", requests
    finally:
        proxy.close()
        for end in ends:
            end.transport.abort()
        await asyncio.sleep(0)


def first_request(server, settings, client_certificates):
    async def connect():
        async with tls_in_front_of(server, client_certificates) as (address, requests):
            chosen = Settings(temporal_address=address, temporal_tls_server_name="temporal.test", **settings)
            check_temporal_settings(chosen)
            await (await connection.connect(chosen)).count_workflows()
            return requests[0]

    server.caught_up()
    return asyncio.run(connect())


def test_a_client_certificate_is_presented(server, files):
    assert b"authorization" not in first_request(server, files, ssl.CERT_REQUIRED)


def test_an_api_key_is_sent_over_tls(server, files):
    settings = {"temporal_api_key": "sesame", "temporal_tls_ca": files["temporal_tls_ca"]}
    assert first_request(server, settings, ssl.CERT_NONE)[b"authorization"] == b"Bearer sesame"


def test_an_api_key_is_not_sent_to_a_server_that_is_not_trusted(server):
    async def try_to_connect():
        async with tls_in_front_of(server) as (address, requests):
            settings = Settings(temporal_address=address, temporal_api_key="sesame")
            connecting = asyncio.create_task(connection.connect(settings))
            while not (lines or connecting.done()):
                await asyncio.sleep(0.05)
            connecting.cancel()
            return requests

    with capture_logs() as lines:
        assert asyncio.run(try_to_connect()) == []
    assert "UnknownIssuer" in lines[0]["reason"]


def test_settings_that_can_never_work_stop_the_start(files):
    elsewhere = {"temporal_address": dead_address()}
    for settings, message in [
        ({"temporal_api_key": "sesame"}, "CLAIMBOARD_TEMPORAL_ADDRESS"),
        (elsewhere | {"temporal_tls_cert": files["temporal_tls_cert"]}, "or neither"),
        (elsewhere | files | {"temporal_tls_cert": files["temporal_tls_ca"]}, "the certificate's own"),
        (elsewhere | {"temporal_tls_ca": __file__}, "PEM"),
    ]:
        with pytest.raises(CannotStart, match=message):
            check_temporal_settings(Settings(**settings))
