"""A real server as a team runs it: behind nginx with TLS, with a mail account, and sending to a push service."""

import asyncio
import queue
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.support import ROOT, mcp_client
from tests.support.nginx import nginx
from tests.support.notifications import Device, MailServer, ask, log_of
from tests.support.pages import click
from tests.support.ports import free_port
from tests.support.push_service import PushService
from tests.support.server import Server
from tests.support.waiting import eventually

PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder, authority, port = tmp_path_factory.mktemp("https"), trustme.CA(), free_port()
    url, certificate = f"https://127.0.0.1:{port}", authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := folder / "board.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(tls)

    def admit(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"board@example.com", b"p@ss"), handled=False)

    with (
        MailServer(tls_context=tls, require_starttls=True, authenticator=admit, auth_required=True) as mail,
        PushService(tls) as push,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SSL_CERT_FILE", str(ca))
        smtp_url = f"smtp://board%40example.com:p%40ss@127.0.0.1:{mail.port}?tls=starttls&ca={ca}"
        with Server(
            folder, public_url=url, smtp_url=smtp_url, fetch_allow=f"127.0.0.1:{push.port}"
        ) as server:
            site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)[1]
            site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
            site = re.sub(r"/etc/ssl/[\w./]+", str(pem), site.replace("http://127.0.0.1:8700", server.url))
            with nginx(folder, site, port):
                yield SimpleNamespace(url=url, server=server, mail=mail, push=push)


async def work_as_a_client(team, pages):
    """The SDK's own client discovers, registers and signs in, and refreshes once its token has run out."""

    async def open_url(url):
        pages.put(url)

    async with (
        httpx2.AsyncClient(auth=BrowserAuth("Real Client", open_url=open_url), timeout=60) as http,
        Client(streamable_http_client(f"{team.url}/api/mcp", http_client=http)) as client,
    ):
        await mcp_client.call(client, "create_tasks", tasks=[{"title": "Through the proxy"}])
        with team.server.board.transaction(None) as tx:
            assert tx.run("DELETE FROM oauth_tokens WHERE kind = 'access'") == 1
        return await mcp_client.call(client, "agent_list")


def test_a_client_signs_in_and_works_through_the_proxy(team, open_page):
    page = open_page(ignore_https_errors=True)
    page.goto(re.search(f"{team.url}/join/\\S+", team.server.log)[0])
    page.get_by_label("Your name").fill("Ann")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Continue")
    expect(page.get_by_text(f"board {team.url}/api/mcp && claude mcp login")).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["name"], cookie["secure"]) == ("__Host-claimboard", True)
    page.context.clear_cookies()

    board, pages = page.context.new_page(), queue.Queue()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(asyncio.run, asyncio.wait_for(work_as_a_client(team, pages), 120))
        eventually(lambda: pages.qsize() or (working.done() and working.result()))
        page.goto(pages.get())
        assert str(team.server.folder) not in page.content()
        page.get_by_label("Name or e-mail").fill("Ann")
        page.get_by_label("Password").fill(PASSWORD)
        click(page, "Sign in")
        page.wait_for_url(f"{team.url}/oauth/authorize?*")
        board.goto(f"{team.url}/board")
        click(page, "Allow")
        assert [agent["name"] for agent in working.result()["agents"]] == ["real-client"]
    assert pages.empty()
    expect(board.get_by_text("Through the proxy")).to_be_visible()  # The proxy holds no live update back.


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")
def test_the_worker_signs_in_to_the_mail_server_over_tls(team):
    person = team.server.workspace().person
    person.update_account(email="ann@example.com")
    person.test_receiver(receiverId="email")
    [mail] = eventually(lambda: team.mail.messages)
    assert (mail.recipients, mail["From"]) == (["ann@example.com"], "Claimboard <board@example.com>")
    assert f"{team.url}/inbox" in mail.get_content()


def test_a_strict_push_service_takes_what_the_worker_sends(team):
    workspace, push = team.server.workspace(), team.push
    person = workspace.person
    device = push.subscribe("/ours", person.get_push_key()["publicKey"])
    person.subscribe_push(**device.subscription)
    ask(workspace, "\N{ROCKET}" * 500, title="\N{ROCKET}" * 200)
    eventually(lambda: push.accepted or push.faults)
    assert push.faults == []
    [item] = person.get_inbox()["items"]
    said = device.read(push.accepted[0])
    assert (said["title"], said["url"]) == ("T-1 has a question", f"/inbox?item={item['itemId']}")

    anothers = push.subscribe("/anothers", Device("").subscription["keys"]["p256dh"])
    id = person.subscribe_push(**anothers.subscription)["receiverId"]
    person.test_receiver(receiverId=id)
    assert eventually(lambda: log_of(person, id, state="failed"))[0]["outcome"] == "It answered 403."
    assert push.faults == ["another server's key"]
