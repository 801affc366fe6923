"""The runner's journal, sending to the rules in this process."""

import threading

import pytest

from claimboard.cli.refusals import refusal
from claimboard.cli.runner import journal as journal_module
from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.masking import LONGEST, Mask
from claimboard.cli.runner.passages import LONGEST_LINE, Lines
from tests.support.logs import entries_of, text_of
from tests.support.waiting import eventually

SECRET = "hunter2-is-the-password"
MASK = Mask([("DB_PASSWORD", SECRET)])
HIDDEN_KEY = "-----BEGIN RSA PRIVATE KEY-----[hidden]-----END RSA PRIVATE KEY-----\n"
KEY = HIDDEN_KEY.replace("[hidden]", "\nProc-Type: 4,ENCRYPTED\n\nMIIEowIBAAKCAQEA\nshort==\n").encode()


@pytest.fixture
def turn(person, agent):
    return agent.start_turn(id=person.add())


def masked(chunks):
    lines = Lines()
    return "".join(passage.masked(MASK) for chunk in (*chunks, b"") if (passage := lines.take(chunk)))


def test_a_secret_is_hidden_wherever_a_chunk_ends():
    coloured = SECRET.replace("is", "\x1b[01;31m\x1b[Kis\x1b[m\x1b[K")
    text = f"é {SECRET}\r\n{coloured} ghp_{'a' * 36}\n".encode() + KEY + f"last {SECRET}".encode()
    expected = f"é [hidden]\r\n[hidden] [hidden]\n{HIDDEN_KEY}last [hidden]"
    for chunks in [[text[:at], text[at:]] for at in range(1, len(text))] + [[bytes([each]) for each in text]]:
        shown = masked(chunks)
        while "[hidden][hidden]" in shown:  # A key is hidden line by line, as it comes.
            shown = shown.replace("[hidden][hidden]", "[hidden]")
        assert shown == expected


def test_a_line_without_end_is_let_through_in_parts_that_cut_no_secret_or_character():
    text = f"{SECRET}é€".encode() * ((LONGEST + 4 * LONGEST_LINE) // 28)
    lines = Lines()
    assert any(lines.take(text[at : at + 9001]) for at in range(0, len(text), 9001))
    shown = masked(text[at : at + 9001] for at in range(0, len(text), 9001))
    assert shown.replace("[hidden]", "") == "é€" * (len(text) // 28)


def test_a_long_entry_keeps_its_ends_and_no_part_of_a_secret(person, agent, turn):
    journal = Journal(agent.call, turn["turnId"])
    journal.add("result", "first " + SECRET * 10_000 + " last \ud800\0")
    journal.open(MASK)
    journal.close()
    [entry] = entries_of(person, turn)
    assert (
        entry["text"].replace("[hidden]", "") == "first \n[215,014 bytes were left out here.]\n last ?\ufffd"
    )


def test_lines_that_come_together_are_one_entry_and_keep_their_order(person, agent, turn, monkeypatch):
    monkeypatch.setattr(journal_module, "JOINED_WITHIN_SECONDS", 600)
    journal = Journal(agent.call, turn["turnId"])
    for kind, chunk in [("output", b"1\n"), ("output", b"2\r\n"), ("errors", b"3\n"), ("output", b"4\n")]:
        journal.write(kind, chunk)
    journal.add("output", "5")
    journal.open(MASK)
    journal.close()
    assert [entry["text"] for entry in entries_of(person, turn)] == ["1\n2", "3", "4", "5"]


def test_an_outage_blocks_no_writer_and_costs_only_the_middle(person, agent, turn, monkeypatch):
    monkeypatch.setattr(journal_module, "RETRY_SECONDS", 0.01)
    is_back, lost = threading.Event(), set()

    def call(operation, **arguments):
        if is_back.is_set():
            answer = agent.call(operation, **arguments)
            if arguments["number"] in lost:
                return answer
            lost.add(arguments["number"])  # Each first answer is lost, so every call is repeated.
        raise refusal("unreachable", "No answer.", "")

    journal = Journal(call, turn["turnId"])
    journal.open(MASK)
    printed = [f"{number:06} {'x' * 992}" for number in range(5000)]
    for line in printed:
        journal.write("output", f"{line}\n".encode())
    journal.close()
    assert entries_of(person, turn) == []
    is_back.set()
    eventually(lambda: text_of(entries_of(person, turn))[-1:] == printed[-1:])

    entries = entries_of(person, turn)
    [gap] = [at for at, entry in enumerate(entries) if entry["kind"] == "gap"]
    start, end = text_of(entries[:gap]), text_of(entries[gap + 1 :])
    assert (start, end) == (printed[: len(start)], printed[-len(end) :])
    assert 180 < len(start) < 200
    assert 750 < len(end) < 800
    left_out = (len(printed) - len(start) - len(end)) * 1000
    assert entries[gap]["text"] == f"About {left_out:,} characters were left out here."
