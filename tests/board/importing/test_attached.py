"""Attachments in an export."""

import json
import os

from claimboard.api.guard import LARGER_BODIES
from claimboard.board.attachments import parts
from claimboard.board.core import attachments
from claimboard.board.storage.tables.attachments import Attachment
from tests.support.attachments import attach, fetch
from tests.support.workspace import Workspace, refused


def test_files_come_back_whole_and_a_damaged_one_stops_the_import(board, workspace, person, files):
    key, contents = person.add(), [os.urandom(2 * parts.PART_BYTES + 1), b"", b"<html>"]
    for number, content in enumerate(contents):
        attach(board, person, content, str(number), taskId=key)
    with board.transaction(person.caller) as tx:  # An upload that is under way.
        columns = attachments.measure(b"Half") | {"task_id": None, "author_id": person.id, "name": "half"}
        parts.append(tx, tx.insert(Attachment, id=f"att_{workspace.name}", **columns).id, b"Ha")
    export, copy = files.export(workspace), Workspace(board)

    for sound, damaged in [
        (b"PGh0bWw+", b"PGh0bWx+"),
        (b"PGh0bWw+", b"?"),
        (b"application/octet-stream", b"text/html"),
    ]:
        with refused("invalid_argument") as refusal:
            files.bring(copy, export.replace(b'"%s"' % sound, b'"%s"' % damaged))
        assert "is damaged" in refusal["message"]
    files.bring(copy, export)
    assert [fetch(board, copy.agent, each) for each in copy.agent.get_task(id=key)["attachments"]] == contents


def test_the_export_of_a_full_quota_fits_into_an_import(board, workspace, person, agent, files):
    """Works out the worst from one file with the longest name, and one whole part."""
    run_id = agent.claim(person.add())["runId"]
    before = len(files.export(workspace))
    attach(board, agent, b"x", "\N{GRINNING FACE}" * 255, runId=run_id)
    for_each_file = len(files.export(workspace)) - before
    attach(board, agent, bytes(parts.PART_BYTES), runId=run_id)
    lines = files.export(workspace).splitlines(keepends=True)
    for_each_part = max(len(line) for line in lines if json.loads(line).get("table") == "attachment_parts")
    most = (
        for_each_file * attachments.QUOTA_FILES + for_each_part * attachments.QUOTA_BYTES / parts.PART_BYTES
    )
    assert most < LARGER_BODIES["/api/v1/import"]
