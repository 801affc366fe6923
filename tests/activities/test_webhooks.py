import asyncio
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from claimboard.activities.delivering import Courier
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage import pruning
from claimboard.board.storage.migrate import migrate
from claimboard.board.storage.sql import Sql
from claimboard.runtime import backups
from claimboard.workflows.messages import Subject
from tests.support.notifications import ask, log_of
from tests.support.workspace import Workspace, refused


@pytest.fixture
def hook(person, site, deliver):
    """Makes a webhook for new tasks, whose receiver answers with these statuses."""
    return lambda *statuses: person.create_webhook(url=site.serve("/hook", *statuses), events="task.created")[
        "webhookId"
    ]


def test_every_event_arrives_in_order_and_signed(workspace, person, agent, site, deliver):
    created = person.create_webhook(url=site.url)
    since = person.list_events()["latestEventId"]
    person.answer_question(questionId=ask(workspace, title="Grüße"), answer="Yes")
    Workspace(workspace.board).person.add("In another workspace")
    assert not deliver(created["webhookId"]).is_open

    happened = person.list_events(cursor=str(since))["events"]
    payloads = [Webhook(created["secret"]).verify(sent.body, sent.headers) for sent in site.requests]
    assert [(p["eventId"], p["type"], p["timestamp"]) for p in payloads] == [
        (event["eventId"], event["type"], event["at"]) for event in happened
    ]
    assert len({sent.headers["webhook-id"] for sent in site.requests}) == len(happened)
    assert payloads[0]["data"].items() >= {"taskKey": "T-1", "title": "Grüße", "byName": "owner"}.items()
    assert created["secret"] not in str([person.list_receivers(), person.list_events()])


def test_a_webhook_gets_only_the_types_that_it_asked_for(workspace, person, site, deliver):
    id = person.create_webhook(url=site.url, events=["Question.*", "run.started"])["webhookId"]
    ask(workspace)
    deliver(id)
    assert [sent.json()["type"] for sent in site.requests] == ["run.started", "question.asked"]
    with refused("invalid_argument") as refusal:
        person.create_webhook(url=site.url, events=["task.create"])
    assert "did you mean task.created" in refusal["message"]


def test_a_failure_is_shown_and_retried_with_back_off_under_the_same_id(person, site, hook, deliver, clock):
    id = hook(500, 302, 503, 204)
    person.add()
    waits = []
    while (state := deliver(id)).is_open:
        [receiver] = person.list_receivers()["receivers"]
        assert receiver["failing"]
        assert receiver["lastFailure"] == log_of(person, id)[0]["outcome"]
        waits.append(state.next_attempt_at.timestamp() - clock.now)
        clock.advance(waits[-1])
    assert waits == pytest.approx([1, 4, 16], abs=0.001)
    assert len({(sent.headers["webhook-id"], sent.body) for sent in site.requests}) == 1
    [receiver], [delivery] = person.list_receivers()["receivers"], log_of(person, id)
    assert (receiver["failing"], receiver["lastFailure"]) == (False, "It answered 503.")
    assert (delivery["state"], delivery["attempts"]) == ("delivered", 4)


@pytest.mark.parametrize(
    ("asked", "seconds"), [("600", 600), ("9" * 400, 86_400)], ids=["minutes", "for ever"]
)
def test_nothing_is_sent_before_retry_after(person, site, hook, deliver, clock, asked, seconds):
    id = hook()
    site.serve("/hook", 429, 200, Retry_After=asked)
    person.add()
    deliver(id)
    clock.advance(seconds - 1)
    person.add()
    deliver(id)
    assert len(site.requests) == 1
    clock.advance(2)
    assert not deliver(id).is_open
    assert len(log_of(person, id, state="delivered")) == 2


def test_a_webhook_that_answers_410_is_removed_and_people_are_told(person, site, deliver):
    id = person.create_webhook(url=site.serve("/", 410))["webhookId"]
    person.create_tasks(tasks=[{"title": "A task"}] * 3)
    assert not deliver(id).is_open
    assert (len(site.requests), person.list_receivers()["receivers"]) == (1, [])
    [notice] = person.get_inbox()["items"]
    assert "It answered 410." in str(notice)


def test_after_a_restore_a_new_event_has_a_new_id_and_a_repeated_one_its_old(site, fetcher, tmp_path):
    with closing(Board(Settings(data_dir=tmp_path, fetch_allow="127.0.0.1"))) as board:
        migrate(board.database)
        workspace = Workspace(board)
        id = workspace.person.create_webhook(url=site.url, events="task.created")["webhookId"]
        workspace.person.add("Pending in the backup")
        backups.back_up(board.database, tmp_path / "backup.db")
        for title in ("Lost", "New"):
            workspace.person.add(title)
            workspace.person.test_receiver(receiverId=id)
            asyncio.run(Courier(board, fetcher()).deliver(Subject(workspace_id=workspace.id, id=id)))
            backups.restore(board, tmp_path / "backup.db", replace=True)
    before, after = site.requests[:3], site.requests[3:]
    assert [sent.json()["eventId"] for sent in before] == [sent.json()["eventId"] for sent in after]
    same = [
        one.headers["webhook-id"] == other.headers["webhook-id"]
        for one, other in zip(before, after, strict=True)
    ]
    assert same == [False, True, False]


def test_one_refused_event_holds_up_no_other(person, hook, deliver):
    id = hook(400, 200)
    person.create_tasks(tasks=[{"title": "A task"}] * 3)
    deliver(id)
    assert [delivery["state"] for delivery in log_of(person, id)] == ["pending", "delivered", "delivered"]


def test_a_dead_receiver_costs_the_same_however_much_waits(workspace, person, site, hook, deliver, clock):
    id = hook(500)
    for _ in range(10):
        person.create_tasks(tasks=[{"title": "A task"}] * 5)
        deliver(id)
    assert len(site.requests) == 3
    assert len(workspace.rows("SELECT 1 FROM outbox WHERE subject_id = :id", id=id)) == 1

    site.serve("/hook", 200)
    clock.advance(minutes=1)
    assert not deliver(id).is_open
    assert len(log_of(person, id, state="delivered")) == 50


def test_after_three_days_it_gives_up_tells_people_once_and_can_redeliver(
    workspace, person, site, hook, deliver, clock
):
    id = hook(500)
    for _ in range(2):
        person.add()
        clock.advance(hours=72)
        assert not deliver(id).is_open
    first, second = log_of(person, id, state="failed")
    [notice] = person.get_inbox()["items"]
    assert "given up" in str(notice)

    site.serve("/hook", 200)
    person.redeliver(deliveryId=first["deliveryId"])
    deliver(id)
    assert site.requests[-1].headers["webhook-id"] == site.requests[0].headers["webhook-id"]
    assert [row["state"] for row in log_of(person, id)] == ["failed", "failed", "delivered"]

    clock.advance(hours=26 * 24)
    while workspace.apply(pruning.prune):
        pass
    assert log_of(person, id, state="failed") == [second]


def test_a_test_or_a_redelivery_goes_ahead_of_the_pause_and_the_backlog(person, site, hook, deliver):
    id = hook(500)
    person.create_tasks(tasks=[{"title": "A task"}] * 5)
    deliver(id)
    person.test_receiver(receiverId=id)
    deliver(id)
    assert site.requests[-1].json()["type"] == "receiver.tested"
    *_, last, test = log_of(person, id)
    assert test["state"] == "failed"
    assert person.redeliver(deliveryId=last["deliveryId"])["deliveryId"] == last["deliveryId"]
    deliver(id)
    assert site.requests[-1].json()["eventId"] == last["eventId"]


def test_a_removed_webhook_gets_nothing_more_and_its_secret_is_forgotten(
    workspace, person, site, hook, deliver
):
    id = hook(200)
    person.add()
    person.remove_receiver(receiverId=id)
    person.add()
    assert not deliver(id).is_open
    assert not site.requests
    assert not person.list_receivers()["receivers"]
    assert workspace.rows("SELECT secret FROM receivers WHERE id = :id", id=id)[0].secret == ""


def test_a_private_address_is_refused_at_once_or_when_its_name_is_looked_up(person, site, deliver, configure):
    configure(fetch_allow="")
    for url in (site.url, "ftp://a.test/", "http://", "http://a.test:x/", "a.test", "http://a.test/a b"):
        with refused("invalid_argument"):
            person.create_webhook(url=url)
    id = person.create_webhook(url=f"http://inside.test:{site.port}/")["webhookId"]
    person.add()
    deliver(id)
    assert "FETCH_ALLOW" in person.list_receivers()["receivers"][0]["lastFailure"]
    assert not site.requests


def test_all_people_see_failures_but_only_the_owner_sees_the_address_or_acts(workspace, person, site, hook):
    id = hook(200)
    person.add()
    colleague, stranger = workspace.member("person", "colleague"), Workspace(workspace.board).person
    assert colleague.list_receivers()["receivers"][0]["url"] is None
    [delivery] = log_of(colleague, id)
    for member, code in [(colleague, "forbidden"), (workspace.agent, "forbidden"), (stranger, "not_found")]:
        for operation in ("remove_receiver", "test_receiver"):
            with refused(code):
                member.call(operation, receiverId=id)
        with refused(code):
            member.redeliver(deliveryId=delivery["deliveryId"])
    with refused("forbidden"):
        colleague.create_webhook(url=site.url)


def test_the_number_of_webhooks_is_limited(hook):
    for _ in range(20):
        hook()
    with refused("too_many_receivers"):
        hook()


def test_with_no_webhook_a_transaction_gains_one_read(person, monkeypatch):
    statements, run = [], Sql.run
    monkeypatch.setattr(
        Sql, "run", lambda sql, text, /, **values: statements.append(text) or run(sql, text, **values)
    )
    person.create_tasks(tasks=[{"title": "A task"}] * 5)
    assert len([text for text in statements if "receivers" in text or "deliveries" in text]) == 1


def test_an_inbox_event_links_to_its_item(workspace, person, site, deliver):
    hook = person.create_webhook(url=site.url, events="inbox.*")["webhookId"]
    ask(workspace)
    deliver(hook)
    [item], [sent] = person.get_inbox()["items"], site.requests
    assert sent.json()["data"]["url"] == f"http://127.0.0.1:8700/inbox?item={item['itemId']}"
