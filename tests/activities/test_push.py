import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from py_vapid import Vapid02

from claimboard.activities.channels import push
from claimboard.board.basics.settings import Settings
from claimboard.board.core import inbox
from claimboard.board.notifications.devices import from_base64url
from claimboard.board.service import Board
from tests.support.notifications import Device, ask, log_of
from tests.support.workspace import refused


def subscribe(person, url):
    device = Device(url)
    return device, person.subscribe_push(**device.subscription)["receiverId"]


def test_a_new_item_is_pushed_encrypted_and_signed_with_the_servers_key(workspace, person, site, deliver):
    device, id = subscribe(person, site.serve("/push", 201))
    assert person.subscribe_push(**device.subscription)["receiverId"] == id
    ask(workspace, "Ship\nit?\u202e", title="Release")
    workspace.apply(inbox.notice, "\N{ROCKET}" * 50_000)
    deliver(id)

    question, notice = site.requests
    url = f"/inbox?item={person.get_inbox()['items'][0]['itemId']}"
    assert (
        device.read(question).items()
        >= {"title": "T-1 has a question", "body": "Release\nShip it?", "url": url}.items()
    )
    assert len(notice.body) <= 4096
    signature = question.headers["authorization"]
    assert Vapid02.verify(signature)
    assert json.loads(from_base64url(signature.split(".")[1]))["aud"] == site.url
    with closing(Board(workspace.board.settings)) as another_process:
        assert signature.endswith(another_process.perform(person.caller, "get_push_key", {}).public_key)


def test_a_signature_is_kept_for_hours_and_expires_within_a_day(
    workspace, person, site, deliver, monkeypatch
):
    _, id = subscribe(person, site.url)
    for now in range(0, 24 * 3600, 5000):
        monkeypatch.setattr(push, "time", SimpleNamespace(time=lambda now=now: now))
        workspace.apply(inbox.notice, "News")
        deliver(id)
        claims = json.loads(from_base64url(site.requests[-1].headers["authorization"].split(".")[1]))
        assert 3600 < claims["exp"] - now < 86_400
    assert len({sent.headers["authorization"] for sent in site.requests}) == 4


@pytest.mark.parametrize(
    ("url", "sender", "contact"),
    [
        ("https://board.example.org:8443", "ops@example.org", "https://board.example.org"),
        ("https://board.local", "Board <ops@example.org>", "mailto:ops@example.org"),
        ("https://192.0.2.1", "board@localhost", "mailto:ada@example.org"),
        (None, None, "mailto:ada@example.org"),
    ],
)
def test_the_contact_has_a_public_name(url, sender, contact):
    assert push.contact(Settings(public_url=url, mail_from=sender), "ada@example.org") == contact


def test_a_retry_is_dropped_once_the_item_is_dealt_with(workspace, person, site, deliver, clock):
    _, id = subscribe(person, site.serve("/push", 503))
    question = ask(workspace)
    assert deliver(id).is_open
    person.answer_question(questionId=question, answer="Yes")
    clock.advance(1)
    assert not deliver(id).is_open
    assert ([row["state"] for row in log_of(person, id)], len(site.requests)) == (["skipped"], 1)


def test_a_gone_subscription_is_removed(workspace, person, site, deliver):
    _, id = subscribe(person, site.serve("/push", 410))
    ask(workspace)
    assert not deliver(id).is_open
    assert not person.list_receivers()["receivers"]


def test_a_device_is_one_persons_alone(workspace, person, site, deliver):
    colleague = workspace.member("person", "colleague")
    device, id = subscribe(colleague, site.url)
    assert not person.list_receivers()["receivers"]
    assert not person.unsubscribe_push(endpoint=site.url)["removed"]
    with refused("not_found"):
        person.remove_receiver(receiverId=id)
    person.subscribe_push(**device.subscription)
    assert not colleague.list_receivers()["receivers"]
    assert person.unsubscribe_push(endpoint=site.url)["removed"]


def test_somebody_who_was_removed_is_sent_nothing(workspace, site, deliver):
    colleague = workspace.member("person", "colleague")
    _, id = subscribe(colleague, site.url)
    ask(workspace)
    workspace.apply(lambda tx: tx.run("UPDATE members SET removed_at = :now WHERE id = :id", id=colleague.id))
    ask(workspace)
    assert not deliver(id).is_open
    assert not site.requests


def test_push_goes_through_the_guard(workspace, person, site, deliver, configure):
    configure(fetch_allow="")
    with refused("invalid_argument"):
        subscribe(person, site.url)
    _, id = subscribe(person, f"http://inside.test:{site.port}/")
    ask(workspace)
    deliver(id)
    assert "FETCH_ALLOW" in log_of(person, id)[0]["outcome"]
    assert not site.requests


def test_keys_that_could_not_encrypt_are_refused(person):
    subscription = Device("https://push.test/").subscription
    for name in ("p256dh", "auth"):
        for bad in ("", "AAAA", "é"):
            with refused("invalid_argument") as refusal:
                person.subscribe_push(**subscription | {"keys": subscription["keys"] | {name: bad}})
            assert refusal["field"] == f"keys.{name}"
