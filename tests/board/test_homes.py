"""Each rule has one home. Import-linter checks the layers; these check what it cannot see."""

import re
from dataclasses import replace

import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.catalog import CALLS, MODULES, OPERATIONS, TOOLS
from claimboard.board.policy import roles
from claimboard.board.storage.transaction import Caller, Role
from tests.support import ROOT

PACKAGE = ROOT / "src/claimboard"
SOURCE = {
    str(file.relative_to(PACKAGE)): file.read_text()
    for folder in PACKAGE.iterdir()  # One by one, since rglob does not follow the links among them.
    for file in folder.rglob("*.py")
}
FOR_THE_PAGES = {
    *("sign_in", "join", "sign_out", "sign_out_elsewhere", "change_password"),
    *("start_login", "get_login", "decide_login"),
    *("describe_client", "approve_client", "move_task", "save_task"),
}
CARRYING_FILES = {"attach_file", "fetch_attachment"}


def files_with(pattern, within=""):
    return {name for name, text in SOURCE.items() if name.startswith(within) and re.search(pattern, text)}


def test_only_the_lifecycle_writes_a_status():
    assert files_with(r"\.update_guarded\(") == {"board/core/lifecycle.py"}
    assert files_with(r"UPDATE tasks SET[^\n]*\bstatus =") == set()


def test_only_the_ready_queue_writes_what_is_ready():
    writers = files_with(r"\(ReadyTask,|(INTO|UPDATE|DELETE FROM) ready_tasks")
    assert {name for name in writers if "migrations" not in name} == {"board/core/ready_queue.py"}


def test_only_the_policy_asks_what_a_caller_may_do():
    asking = files_with(r"caller\.role|is_among\(|forbidden\(", "board/")
    assert {name for name in asking if not name.startswith("board/policy/")} == {"board/basics/refusals.py"}


def test_no_page_writes_except_by_a_call():
    writing = r"(?<!storage)\.(write|transaction)\b"
    assert files_with(writing, "api/") >= {"api/oauth/routes.py"}  # Where programs, not pages, fetch tokens.
    assert files_with(writing, "api/web/") | files_with(writing, "api/oauth/clients.py") == set()


def test_the_catalog_has_every_declared_call():
    declaration = r"(?m)^@(?:operation|procedure)\(.*\n(?:async )?def (\w+)"
    assert {name for text in SOURCE.values() for name in re.findall(declaration, text)} == CALLS.keys()
    assert CALLS.keys() - OPERATIONS.keys() == FOR_THE_PAGES | CARRYING_FILES


def test_the_catalog_names_every_module_that_declares_one():
    declaring = files_with(r"(?m)^@(operation|procedure)\(")
    listed = {
        f"board/{folder}/{name.replace('.', '/')}.py" for folder, names in MODULES.items() for name in names
    }
    assert declaring == listed


def admitted(role):
    caller = replace(Caller.stranger("here"), role=role)
    return {name for name, call in CALLS.items() if roles.is_among(caller, call.who)}


def test_each_role_is_admitted_to_what_it_should_be():
    assert admitted(Role.STRANGER) == {"sign_in", "join", "start_login", "get_login"}
    for_runners = {"append_log", "next_turn", "start_turn", "renew_turn", "end_turn", "stop_listening"}
    for_runners |= {"report_work", "report_verification", "clear_landing", "report_landing"}
    for_runners |= {"request_permission"}
    assert admitted(Role.AGENT) - admitted(Role.TURN) == for_runners
    assert admitted(Role.TURN) >= TOOLS.keys()
    assert admitted(Role.AGENT).isdisjoint(FOR_THE_PAGES)
    assert admitted(Role.MODEL) == admitted(Role.AGENT) & admitted(Role.PERSON)
    assert admitted(Role.OWNER) - admitted(Role.PERSON) == {
        *(
            "invite_person",
            "list_invitations",
            "withdraw_invitation",
            "create_password_link",
            "remove_person",
        ),
        *("set_attention_limit", "set_spend_limit", "create_webhook", "create_apprise_target"),
    }


def test_the_board_admits_a_call_before_it_reads_its_arguments(board):
    with pytest.raises(Refusal, match="Only agents and people may call get_task"):
        board.perform(Caller.stranger("here"), "get_task", {"nonsense": True})
