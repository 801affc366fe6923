"""What the server keeps of a log, and for whom."""

from claimboard.board.basics.settings import Settings
from claimboard.board.logs import appending
from claimboard.board.service import Board
from claimboard.board.storage import pruning
from claimboard.board.storage.migrate import migrate
from tests.operations.everything import contents
from tests.support.delegation import Runner, trigger
from tests.support.logs import append, entries_of, text_of
from tests.support.workspace import Workspace, holder_of, refused


def test_a_log_is_followed_by_its_cursor_and_a_repeat_adds_nothing(workspace, person, agent, rival):
    turn = agent.start_turn(id=person.add())
    run = turn["claim"]["runId"]
    assert person.get_run_log(runId=run) == {"entries": [], "more": False, "nextCursor": "0"}
    append(agent, turn, 1, "one", "two\0")
    first = person.get_run_log(runId=run)
    for number in (1, 2, 2, 1):
        append(agent, turn, number, "three", kind="tool")
    later = holder_of(workspace.board, turn["token"]).get_run_log(runId=run, cursor=first["nextCursor"])
    assert text_of(first["entries"]) == ["one", "two\ufffd"]
    assert [(entry["kind"], entry["text"]) for entry in later["entries"]] == [("tool", "three")]

    agent.end_turn(turnId=turn["turnId"], ending="finished", output="Done")
    append(agent, turn, 3, "late")
    last = agent.get_run_log(runId=run, cursor=later["nextCursor"])
    assert (text_of(last["entries"]), last["nextCursor"]) == (["late"], None)
    with refused("forbidden"):
        rival.get_run_log(runId=run)
    with refused("not_found"):
        append(rival, turn, 4, "not mine")
    with refused("invalid_argument"):
        person.get_run_log(runId=run, cursor="-1")
    with refused("invalid_argument"):
        append(agent, turn, 4, *["x" * 16_000] * 13)


def test_a_thread_has_a_log_for_each_of_its_sides(workspace, person, agent, rival):
    thread = trigger(agent, rival)
    answering = Runner(workspace, rival).next()
    append(rival, answering, 1, "working")
    answering.end("Here")
    append(agent, Runner(workspace, agent).next(), 1, "thanks")
    for of_sender, writer, other, text in [(False, rival, agent, "working"), (True, agent, rival, "thanks")]:
        for reader in (person, writer):
            log = reader.get_thread_log(threadId=thread, ofSender=of_sender)
            assert (text_of(log["entries"]), bool(log["nextCursor"])) == ([text], of_sender)
        with refused("forbidden"):
            other.get_thread_log(threadId=thread, ofSender=of_sender)


def test_a_log_keeps_its_ends_for_30_days(workspace, person, agent, clock):
    turn = agent.start_turn(id=person.add())
    lines = [f"{number:04}{'x' * 3946}" for number in range(400)]  # Each weighs 4,000.
    for number in range(10):
        append(agent, turn, number + 1, *lines[number * 40 :][:40])
    kept = [*lines[:50], f"About {150 * 3951:,} characters were left out here.", *lines[200:]]
    for days, expected in [(29, kept), (1, [])]:
        clock.advance(hours=24 * days)
        while workspace.apply(pruning.prune):
            pass
        assert text_of(entries_of(person, turn)) == expected


def test_logging_leaves_no_other_trace_and_wakes_nobody(workspace, person, agent):
    turn = agent.start_turn(id=person.add())
    before = contents(workspace.board, workspace.id)
    entries = [{"kind": "output", "text": "hello"}]
    with workspace.board.transaction(agent.caller) as tx:
        appending.append_log(tx, appending.AppendLog(turnId=turn["turnId"], number=1, entries=entries))
        assert tx.topics == set()
    after = contents(workspace.board, workspace.id)
    assert {table for table in after if after[table] != before[table]} == {"log_chunks", "turns"}


def test_logging_does_not_use_up_the_rate_limit_and_slows_down_as_runs_multiply(tmp_path):
    board = Board(Settings(data_dir=tmp_path, rate_per_minute=12))
    migrate(board.database)
    workspace = Workspace(board)
    person, agent = workspace.person, workspace.agent
    person.create_tasks(tasks=[{"title": f"Task {number}"} for number in range(10)])
    turn = agent.start_turn()
    for number in range(1, 12):
        assert append(agent, turn, number, "line") == {"pauseSeconds": 0.5}
        entries_of(agent, turn)
    for _ in range(9):
        agent.start_turn()
    assert append(agent, turn, 12, "line") == {"pauseSeconds": 1}
    board.close()
