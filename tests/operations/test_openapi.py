"""Schemathesis calls every operation of /openapi.json, with arguments that fit its schema and that do not.

The server has no worker and no Temporal, so no address that is made up here is ever fetched.
For a deeper look: EXAMPLES=200 SEED=2 pytest tests/operations/test_openapi.py
"""

import os
import random
from contextlib import suppress
from functools import partial
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from claimboard.board.catalog import OPERATIONS
from claimboard.board.policy.roles import ROLES
from claimboard.board.storage.transaction import Role
from tests.operations.everything import SETTINGS, fill
from tests.support.ports import dead_address
from tests.support.server import Server

EXAMPLES, SEED = int(os.environ.get("EXAMPLES", 3)), int(os.environ.get("SEED", 1))
QUICK = settings(
    max_examples=EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)


class Target:
    """A server, a workspace on it that holds something of every kind, and the statuses seen on each path."""

    def __init__(self, server):
        self.server, self.workspace, self.statuses = server, server.workspace(), {}
        self.known, self.chance = fill(self.workspace, "fuzzed"), random.Random(SEED)

    def send(self, case):
        for arguments in (case.body, case.query):
            for name in sorted(arguments) if isinstance(arguments, dict) else ():
                if name == "waitSeconds":
                    arguments[name] = 0
                elif name in self.known and self.chance.random() < 0.8:
                    # Made-up ids would stop at not_found.
                    id = self.known[name]
                    arguments[name] = [id] if isinstance(arguments[name], list) else id
        operation = OPERATIONS.get(case.path.rpartition("/")[2])
        as_agent = operation and Role.AGENT in ROLES[operation.who] and self.chance.random() < 0.8
        member = self.workspace.agent if as_agent else self.workspace.person
        response = case.call_and_validate(
            base_url=self.server.url,
            headers={"Authorization": f"Bearer {member.token}", "Connection": "close"},
            checks=[not_a_server_error, response_schema_conformance],
            timeout=120,
        )
        self.statuses.setdefault(case.path, set()).add(response.status_code)


@pytest.fixture
def targets(postgres, tmp_path):
    """One on each database. Making up a request costs more than serving it, so each goes to both."""
    server = partial(Server, temporal_address=dead_address(), **SETTINGS)
    with (
        server(tmp_path / "sqlite", "--no-worker") as one,
        server(
            tmp_path / "postgresql", "--no-worker", database_url=postgres.new_database(migrated=True)
        ) as other,
    ):
        yield Target(one), Target(other)


@pytest.mark.timeout(600 * EXAMPLES)
def test_no_request_makes_the_server_fail(targets):
    def send(case):
        for target in targets:
            target.send(case)

    def without_security(fields):
        """Otherwise most of the wrong requests would only leave the token out."""
        return {name: value for name, value in fields.items() if name != "security"}

    document = targets[0].server.http.get("/openapi.json").json(object_hook=without_security)
    schema = schemathesis.openapi.from_dict(document)
    for operation in (found.ok() for found in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:
            with suppress(Unsatisfiable, SkipTest):  # An operation with no arguments has no wrong ones.
                seed(SEED)(QUICK(given(operation.as_strategy(generation_mode=mode))(send)))()

    for target in targets:
        assert target.statuses.keys() >= {f"/api/v1/{name}" for name in OPERATIONS}
        assert not [path for path, seen in target.statuses.items() if 401 in seen]
        assert sum(200 in seen for seen in target.statuses.values()) > len(OPERATIONS) / 2
        assert "Traceback" not in target.server.log
