"""Attaching and fetching files, in this process."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from claimboard.board.basics.refusals import Refusal
from claimboard.cli.client import Refused
from tests.support import ROOT

PNG = (ROOT / "docs/inbox.png").read_bytes()


def _call(board, member, name, arguments):
    try:
        with ThreadPoolExecutor(1) as pool:  # This thread may have Playwright's event loop.
            return pool.submit(asyncio.run, board.call(member.caller, name, arguments)).result()
    except Refusal as refusal:
        raise Refused(refusal.as_json()) from None


def attach(board, member, content, name="a.bin", **place):
    return _call(board, member, "attach_file", {"content": content, "name": name, **place}).model_dump(
        mode="json"
    )


def fetch(board, member, attached):
    return _call(board, member, "fetch_attachment", {"attachmentId": attached["attachmentId"]}).content
