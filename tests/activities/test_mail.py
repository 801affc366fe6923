import asyncio
from contextlib import ExitStack

import pytest
from aiosmtpd.smtp import AuthResult
from pydantic import ValidationError

from claimboard.activities.channels import Undelivered
from claimboard.activities.channels.mail import check
from claimboard.board.basics import smtp_url
from claimboard.board.basics.settings import Settings
from claimboard.board.core import inbox
from claimboard.board.timers import claim_timers, item_timers
from claimboard.board.timers.summary_timers import SUMMARIES
from tests.support.notifications import MailServer, ask, give_address
from tests.support.workspace import refused


@pytest.fixture
def mail_server(workspace, person, configure, mock_ports, monkeypatch):
    """Starts a mail server, which the board then uses. `url` has a place for its port."""
    monkeypatch.setattr("socket.getfqdn", lambda *_: "claimboard.test")
    give_address(workspace, person, "owner@example.com")
    with ExitStack() as running:

        def start(url="smtp://127.0.0.1:{}", **options):
            server = MailServer(**options)
            mock_ports.add(server.port)
            configure(smtp_url=url.format(server.port))
            return running.enter_context(server)

        yield start


@pytest.fixture
def let_pass(workspace, clock, deliver):
    """Lets time pass, with the timers and the deliveries doing their work."""

    def run(**time):
        clock.advance(**time)
        for item in workspace.rows("SELECT * FROM inbox_items WHERE workspace_id = :workspace"):
            timers = claim_timers if item.run_id else item_timers
            workspace.apply(timers.settle, item.run_id or item.id)
        for receiver in workspace.rows("SELECT id FROM receivers WHERE workspace_id = :workspace"):
            deliver(receiver.id)

    return run


def test_what_still_waits_after_twenty_minutes_is_one_digest_for_each_person(
    workspace, person, mail_server, let_pass
):
    server = mail_server()
    give_address(workspace, workspace.member("person", "colleague"), "colleague@example.com")
    workspace.member("person", "without an address")
    ask(workspace, "First?\r\nBcc: thief@example.com", title="Grüße\x1b[2J")
    answered, answered_at_the_last_moment = ask(workspace, "Second?"), ask(workspace, "Third?")
    ask(workspace, "Put off?")
    let_pass(seconds=30)
    workspace.apply(inbox.notice, "A notice.")
    person.answer_question(questionId=answered, answer="Yes")
    person.review_task(id="T-4", decision="later")
    let_pass(minutes=19, seconds=30)
    person.answer_question(questionId=answered_at_the_last_moment, answer="Yes")
    let_pass(seconds=30)
    assert not server.messages
    let_pass(seconds=30)
    let_pass(hours=5)

    assert sorted(mail.recipients for mail in server.messages) == [
        ["colleague@example.com"],
        ["owner@example.com"],
    ]
    mail = server.messages[0]
    assert (mail["Subject"], mail["Bcc"]) == ("[Claimboard] 2 things wait for you", None)
    assert mail.get_content().splitlines()[:7] == [
        "T-1 has a question",
        "> Grüße[2J",
        "> First? Bcc: thief@example.com",
        f"http://127.0.0.1:8700/inbox?item={workspace.person.get_inbox()['items'][0]['itemId']}",
        "",
        "Claimboard has a notice",
        "> A notice.",
    ]


def test_a_refused_digest_is_shown_and_sent_again(workspace, person, mail_server, let_pass):
    server = mail_server()
    server.refusals.append("451 Try later")
    ask(workspace)
    let_pass(minutes=20)
    let_pass(minutes=1)
    assert person.list_receivers()["receivers"][0]["lastFailure"] == "The mail server answered 451."
    let_pass(seconds=1)
    assert [mail["Subject"] for mail in server.messages] == ["[Claimboard] T-1 has a question"]


@pytest.fixture
def try_mail(person, let_pass):
    def run():
        person.test_receiver(receiverId="email")
        let_pass(seconds=0)
        [mailbox] = person.list_receivers()["receivers"]
        return mailbox["lastFailure"] if mailbox["failing"] else None

    return run


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")
def test_tls_is_verified_and_never_silently_left_out(mail_server, try_mail, certified, authority, tmp_path):
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    tls = certified("127.0.0.1")

    def admit(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"me@example.com", b"p@ss/word"), handled=False)

    signed_in = {"tls_context": tls, "authenticator": admit, "auth_required": True}
    # aiosmtpd does not count a connection that began with TLS as encrypted.
    from_the_start = {"ssl_context": tls, "authenticator": admit, "auth_require_tls": False}
    misnamed = signed_in | {"tls_context": certified("other.test")}
    account = "smtp://me%40example.com:p%40ss%2Fword@127.0.0.1:{}?tls=starttls"
    for url, options, failure in [
        (f"{account}&ca={ca}", signed_in, None),
        (f"smtps://127.0.0.1:{{}}?ca={ca}", {"ssl_context": tls}, None),
        (f"{account.replace('word', 'wrong')}&ca={ca}", signed_in, "password"),
        (f"{account.replace('starttls', 'implicit')}&ca={ca}", from_the_start, None),
        (
            f"{account.replace('starttls', 'implicit').replace('word', 'wrong')}&ca={ca}",
            from_the_start,
            "password",
        ),
        (f"{account}&ca={ca}", misnamed, "certificate"),
        (account, signed_in, "certificate"),
        (account, {}, "STARTTLS"),
    ]:
        server = mail_server(url, **options)
        seen = try_mail()
        assert failure in seen if failure else seen is None, seen
        assert len(server.messages) == (failure is None)


def test_a_mail_server_can_be_checked_without_sending(board, mail_server, configure, dead_port):
    server = mail_server()
    asyncio.run(check(board.settings))
    assert not server.messages
    configure(smtp_url=f"smtp://127.0.0.1:{dead_port}")
    with pytest.raises(Undelivered, match="could not be reached"):
        asyncio.run(check(board.settings))


def test_without_a_mail_server_nothing_is_queued(workspace, person, let_pass):
    give_address(workspace, person, "owner@example.com")
    ask(workspace)
    let_pass(minutes=20)
    assert person.list_receivers() == {"email": "owner@example.com", "mailIsSetUp": False, "receivers": []}
    with refused("no_mailbox"):
        person.test_receiver(receiverId="email")


def test_mail_leaves_the_machine_encrypted_unless_the_url_says_otherwise():
    for url, tls, port in [
        ("smtp://mail.test", "starttls", 587),
        ("smtp://mail.test:25", "starttls", 25),
        ("smtp://mail.test:465", "implicit", 465),
        ("SMTPS://mail.test/", "implicit", 465),
        ("smtp://mail.test:1025?tls=OFF", "off", 1025),
        ("smtp://localhost", "off", 25),
    ]:
        server = smtp_url.MailServer.parse(url)
        assert (server.tls, server.port) == (tls, port)


@pytest.mark.parametrize("url", ["mail.test", "smtp://me:hunter/2@mail.test", "smtp://mail.test?ssl=hunter"])
def test_a_bad_smtp_url_stops_the_start_and_is_not_repeated(url):
    with pytest.raises(ValidationError) as raised:
        Settings(smtp_url=url)
    assert "hunter" not in raised.value.errors()[0]["msg"]


def test_a_daily_summary_is_one_message_with_links_and_none_for_an_empty_day(
    workspace, person, agent, mail_server, let_pass, clock
):
    server = mail_server()
    give_address(workspace, workspace.member("person", "colleague"), "colleague@example.com")
    person.set_daily_summary(at="08:00")
    agent.complete_task(**agent.claim(key := person.add("Shipped\r\nBcc: thief@example.com")), outcome="Done")
    for _ in range(2):
        clock.advance(hours=72)
        workspace.apply(SUMMARIES.settle, person.id)
        let_pass(seconds=0)
    [message] = server.messages
    assert (message["To"], message["Subject"]) == ("owner@example.com", "[Claimboard] Your daily summary")
    assert "1 done, 0 waiting" in message.get_content()
    assert f"> Done: {key} Shipped Bcc: thief@example.com. Done, by agent." in message.get_content()
    assert f"/tasks/{key}" in message.get_content()
