import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from claimboard.board.attachments import parts
from claimboard.board.core import attachments
from claimboard.board.storage.tables.attachments import Attachment
from claimboard.cli import client
from claimboard.cli.client import Refused
from tests.support.attachments import PNG, attach, fetch
from tests.support.workspace import Workspace, holder_of, refused


def stored(workspace):
    return [
        len(workspace.rows(f"SELECT id FROM {table} WHERE workspace_id = :workspace"))
        for table in ("attachments", "attachment_parts")
    ]


def test_the_largest_file_is_kept_whole_and_never_written_at_once(
    board, workspace, person, agent, monkeypatch
):
    written, append = [], parts.append
    monkeypatch.setattr(
        parts, "append", lambda tx, id, piece: (written.append(len(piece)), append(tx, id, piece))
    )
    key, content = person.add(), os.urandom(attachments.LARGEST_BYTES)
    attached = attach(board, agent, content, taskId=key)
    assert (attached["size"], attached["sha256"]) == (10 * 2**20, hashlib.sha256(content).hexdigest())
    assert fetch(board, workspace.rival, attached) == content
    assert attach(board, agent, content, taskId=key) == attached
    assert written == [2**20] * 10
    assert client.LARGEST_ATTACHMENT == attachments.LARGEST_BYTES
    with refused("invalid_argument"):
        attach(board, agent, content + b"!", taskId=key)

    with refused("forbidden"):
        agent.remove_attachment(attachmentId=attached["attachmentId"])
    person.remove_attachment(attachmentId=attached["attachmentId"])
    assert stored(workspace) == [0, 0]
    with refused("not_found"):
        fetch(board, agent, attached)
    told = [(event["type"], event["data"].get("name")) for event in agent.get_task(id=key)["history"]]
    assert told[1:] == [("attachment.added", "a.bin"), ("attachment.removed", "a.bin")]


def test_the_content_decides_the_type_and_a_name_is_only_a_name(board, person):
    key = person.add()
    for content, name, expected in [
        (PNG, "../../etc/page.html", ("page.html", "image/png")),
        (b"\xff\xd8\xff\xe0", "C:\\shots\\a\r\nb", ("a b", "image/jpeg")),
        (b"GIF89a", "a\u202egnp.exe", ("a_gnp.exe", "image/gif")),
        (b"RIFF\n\0\0\0WEBPVP8 ", "画面", ("画面", "image/webp")),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "a.png", ("a.png", "application/octet-stream")),
        (b"", "empty", ("empty", "application/octet-stream")),
    ]:
        attached = attach(board, person, content, name, taskId=key)
        assert (attached["name"], attached["mediaType"]) == expected
        assert fetch(board, person, attached) == content
    for name in ("", "..", "folder/", "n" * 256):
        with refused("invalid_argument"):
            attach(board, person, b"x", name, taskId=key)


def test_a_file_goes_to_the_turns_task_and_reaches_later_runs(board, person, agent, rival):
    key, other = person.add(), person.add()
    turn = agent.start_turn(id=key)
    inside, run_id = holder_of(board, turn["token"]), turn["claim"]["runId"]
    own = attach(board, inside, b"1")
    assert (own["key"], own["runId"], own["byName"]) == (key, run_id, "agent")
    assert attach(board, inside, b"2", taskId=other)["runId"] is None
    agent.end_turn(turnId=turn["turnId"], ending="crashed")
    late, mine = attach(board, agent, b"3", runId=run_id), attach(board, person, b"4", taskId=key)
    assert (late["key"], mine["runId"]) == (key, None)
    for member, place, code in [
        (agent, {}, "invalid_argument"),
        (agent, {"runId": run_id, "taskId": other}, "invalid_argument"),
        (rival, {"runId": run_id}, "not_found"),
        (inside, {}, "unauthorized"),
    ]:
        with refused(code):
            attach(board, member, b"5", **place)

    assert (
        rival.start_task(id=key)["attachments"] == rival.get_task(id=key)["attachments"] == [own, late, mine]
    )
    first = rival.list_attachments(taskId=key, limit=2)
    rest = rival.list_attachments(taskId=key, cursor=first["nextCursor"])
    assert first["attachments"] + rest["attachments"] == [mine, late, own]
    assert len(rival.list_attachments()["attachments"]) == first["quota"]["usedFiles"] == 4

    person.send_message(recipient=agent.id, text="Show me", taskId=other)
    answering = holder_of(board, agent.next_turn(runnerId="r", waitSeconds=0)["turn"]["token"])
    assert attach(board, answering, b"6")["key"] == other


def test_no_file_crosses_between_workspaces(board, person, agent):
    claim, stranger = agent.start_task(id=person.add()), Workspace(board).person
    attached = attach(board, agent, b"Ours", runId=claim["runId"])
    with refused("not_found"):
        fetch(board, stranger, attached)
    for place in ({"taskId": claim["task"]["id"]}, {"runId": claim["runId"]}):
        with refused("not_found"):
            attach(board, stranger, b"Theirs", **place)
    assert stranger.list_attachments()["quota"]["usedBytes"] == 0


def test_uploads_at_once_do_not_pass_the_quota_and_a_removal_makes_room(board, person, agent, monkeypatch):
    monkeypatch.setattr(attachments, "QUOTA_BYTES", 30)
    monkeypatch.setattr(attachments, "QUOTA_FILES", 4)
    key = person.add()

    def attempt(number):
        try:
            return attach(board, agent, b"0123456789", str(number), taskId=key)["size"]
        except Refused as refusal:
            return refusal.code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(attempt, range(6)), key=str) == [10] * 3 + ["quota_exceeded"] * 3
    attach(board, agent, b"", taskId=key)
    with refused("quota_exceeded"):
        attach(board, agent, b"", "a fifth", taskId=key)
    person.remove_attachment(attachmentId=person.list_attachments()["attachments"][-1]["attachmentId"])
    assert attempt(7) == 10


def test_an_upload_that_broke_off_is_never_seen_and_is_cleared_away(
    board, workspace, person, clock, monkeypatch
):
    key = person.add()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr("claimboard.board.core.events.log", lambda *_, **__: 1 / 0)
        attach(board, person, b"Half", taskId=key)
    assert stored(workspace) == [0, 0]

    with board.transaction(person.caller) as tx:  # As a server leaves it that is killed.
        columns = attachments.measure(b"Half") | {"task_id": None, "author_id": person.id, "name": "half"}
        parts.append(tx, (left := tx.insert(Attachment, id=f"att_{workspace.name}", **columns)).id, b"Ha")
    assert person.list_attachments()["attachments"] == []
    with refused("not_found"):
        fetch(board, person, {"attachmentId": left.id})
    clock.advance(minutes=11)
    attach(board, person, b"Whole", taskId=key)
    assert stored(workspace) == [1, 1]
