import asyncio
from contextlib import contextmanager

import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import parse
from claimboard.board.transfer.exporting.writing import write_export
from claimboard.board.transfer.importing import staging
from claimboard.board.transfer.importing.files import FileOptions, plan_import
from claimboard.cli.client import Refused


@contextmanager
def as_a_client_sees_it():
    try:
        yield
    except Refusal as refusal:
        raise Refused(refusal.as_json()) from None


class Files:
    """What the two routes do, in this process."""

    def __init__(self, folder):
        self._path = folder / "export"

    def export(self, workspace, format="jsonl"):
        write_export(workspace.board, workspace.person.caller, format, self._path)
        return self._path.read_bytes()

    def plan(self, workspace, data, **options):
        data = data.encode() if isinstance(data, str) else data
        with as_a_client_sees_it():
            return plan_import(workspace.board, workspace.person.caller, data, parse(FileOptions, options))

    def carry_out(self, workspace, plan, after_each=lambda: None):
        async def run():
            async for step in staging.carry_out(workspace.board, workspace.person.caller, plan):
                after_each()
                last = step
            return last.model_dump()

        with as_a_client_sees_it():
            return asyncio.run(run())

    def bring(self, workspace, data, **options):
        return self.carry_out(workspace, self.plan(workspace, data, **options))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Batches hold two items, so that a few tasks take the path of very many."""
    monkeypatch.setattr("claimboard.board.transfer.importing.plans.BATCH_ITEMS", 2)
    return Files(tmp_path)
