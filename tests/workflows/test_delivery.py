"""Checks and notifications from end to end, on a real server whose sweeper is off."""

import signal
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from claimboard.board.core import inbox
from claimboard.workflows.messages import OUTSIDE_QUEUE
from tests.support.notifications import Device, MailServer, ask, give_address, log_of
from tests.support.receiver import Receiver
from tests.support.server import Server
from tests.support.waiting import eventually
from tests.support.workflows import Workflow


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with Receiver() as site, MailServer() as mail:
        settings = {
            "fetch_allow": f"127.0.0.1:{site.port}",
            "smtp_url": f"smtp://127.0.0.1:{mail.port}",
            "reminder_seconds": 1,
        }
        with Server(tmp_path_factory.mktemp("deliveries"), **settings) as server:
            yield SimpleNamespace(site=site, mail=mail, server=server)


def test_people_and_programs_hear_of_a_question_and_a_notice_while_another_receiver_hangs(world):
    site, live = world.site, world.server.workspace()
    person, device = live.person, Device(site.serve("/device", 201))
    hanging = person.create_webhook(url=site.hang("/hanging"))
    flaky = person.create_webhook(url=site.serve("/flaky", 500, 200), events=["question.asked"])
    pushed = person.subscribe_push(**device.subscription)
    give_address(live, person, "owner@example.com")
    ask(live, "Confidential question?")
    notice = live.apply(inbox.notice, "Confidential notice.")

    eventually(lambda: log_of(person, flaky["webhookId"], state="delivered"))
    verified = [Webhook(flaky["secret"]).verify(sent.body, sent.headers) for sent in site.at("/flaky")]
    assert [event["type"] for event in verified] == ["question.asked"] * 2
    eventually(lambda: len(site.at("/device")) == 2)
    assert "Confidential question?" in device.read(site.at("/device")[0])["body"]

    def mailed():
        return "".join(mail.get_content() for mail in world.mail.messages)

    eventually(lambda: mailed().count("Confidential") == 2)
    assert "Confidential notice." in mailed()
    assert site.at("/hanging")
    assert not log_of(person, hanging["webhookId"], state="delivered")
    person.remove_receiver(receiverId=hanging["webhookId"])

    subjects = [("delivery", flaky["webhookId"]), ("delivery", pushed["receiverId"]), ("reminder", notice.id)]
    told = b"".join(Workflow(world.server, *subject).stored() for subject in subjects)
    assert OUTSIDE_QUEUE.encode() in told
    assert not [words for words in (b"Confidential", b"whsec_", b"/flaky", b"/device") if words in told]


def test_a_receipt_is_checked_and_temporal_learns_no_address(world):
    live = world.server.workspace()
    page = world.site.serve("/confidential", 404)
    lease = live.agent.claim(key := live.person.add(checks=[{"kind": "http", "url": page}]))
    live.agent.complete_task(**lease, outcome="Done")
    eventually(lambda: live.person.status(key) == "review")
    told = Workflow(world.server, "claim", lease["runId"]).stored()
    assert OUTSIDE_QUEUE.encode() in told
    assert b"confidential" not in told


def test_a_delivery_outlives_a_restart(world):
    site, server, live = world.site, world.server, world.server.workspace()
    id = live.person.create_webhook(url=site.serve("/later", 503))["webhookId"]
    live.person.add()
    eventually(lambda: log_of(live.person, id)[0]["attempts"] >= 2)
    server.stop(signal.SIGTERM)
    site.serve("/later", 200)
    server.start()
    eventually(lambda: log_of(live.person, id, state="delivered"))
    assert len({sent.headers["webhook-id"] for sent in site.at("/later")}) == 1
