"""The p99 of agents' calls while 50 runs each log 20 lines a second, and while the same runs are silent."""

import asyncio
import itertools
import multiprocessing
import statistics
import time
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor

from bench.claimboard import Claimboard, ClaimWorker
from bench.product import OUTCOME
from bench.report import Cell, Options, Table, Timings, progress
from claimboard.cli.client import Client
from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.masking import Mask

RUNS, LINES_PER_SECOND = 50, 20
LINE = b"tests/export/test_rows.py::test_an_empty_row_is_skipped[%d] PASSED in 0.02s\n"
CALLERS, PAUSE_SECONDS, ROUNDS = 4, 0.04, 5
# Runs do not begin at one instant. Timing starts once all have begun, and ends before any has finished.
BEGINNING_SECONDS, MARGIN_SECONDS = 5, 1
GOAL = 1.5


def write_logs(url: str, turns: list[tuple[str, str]], seconds: float) -> list[int]:
    """With the runner's own journal, in a process apart from the timing. Gives each run's number of lines."""
    journals = [Journal(Client(url, token).call, turn_id) for token, turn_id in turns]
    for journal in journals:
        journal.open(Mask([]))
    written, started = [0] * len(turns), time.monotonic()
    for tick in range(int(seconds * LINES_PER_SECOND)):
        time.sleep(max(started + tick / LINES_PER_SECOND - time.monotonic(), 0))
        begun = len(turns) * tick // (BEGINNING_SECONDS * LINES_PER_SECOND) + 1
        for number, journal in enumerate(journals[:begun]):
            journal.write("output", LINE % written[number])
            written[number] += 1
    for journal in journals:
        journal.close()
    return written


async def _work(callers: list[ClaimWorker], seconds: float, timings: Timings) -> None:
    deadline = time.perf_counter() + seconds

    async def work(caller: ClaimWorker) -> None:
        while time.perf_counter() < deadline:
            await caller.cycle(0, timings)

    await asyncio.gather(*map(work, callers))


async def _lines(board: Claimboard, run_id: str) -> list[str]:
    lines, page = [], {"more": True, "nextCursor": None}
    while page["more"]:
        page = found = await board.person.call("get_run_log", runId=run_id, cursor=page["nextCursor"])
        lines += [line for entry in found["entries"] for line in entry["text"].split("\n")]
    return lines


async def run(options: Options) -> AsyncIterator[Table]:
    runs, seconds = options.agents or RUNS, options.seconds * 2
    silent, logging, problems = Timings(), Timings(), []
    async with Claimboard.start() as board:
        cycles = int(CALLERS * seconds / PAUSE_SECONDS)
        callers = await board.new_board(ROUNDS * (runs + cycles), CALLERS)
        for caller in callers:
            caller.pause = PAUSE_SECONDS
        runners = [await board.new_agent() for _ in range(runs)]
        await _work(callers, seconds / 4, Timings())
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as writer:
            for round in range(ROUNDS):
                progress(f"Round {round + 1} of {ROUNDS}")
                turns = [(runner, await runner.rest.call("start_turn")) for runner in runners]
                await asyncio.wrap_future(writer.submit(write_logs, board.url, [], 0))  # Starts the process.
                await board.settle(running=runs)
                await _work(callers, seconds, silent)

                held = [(runner.token, turn["turnId"]) for runner, turn in turns]
                writing = writer.submit(
                    write_logs, board.url, held, BEGINNING_SECONDS + seconds + MARGIN_SECONDS
                )
                await asyncio.sleep(BEGINNING_SECONDS)
                await _work(callers, seconds, logging)
                for (runner, turn), count in zip(turns, await asyncio.wrap_future(writing), strict=True):
                    expected = [(LINE % number).decode().rstrip() for number in range(count)]
                    if await _lines(board, turn["claim"]["runId"]) != expected:
                        problems.append(f"The log of {turn['claim']['runId']} is not what was written.")
                    await runner.rest.call(
                        "end_turn", turnId=turn["turnId"], ending="finished", output=OUTCOME
                    )
    rows: list[list[Cell]] = []
    for name, timings in (("Silent", silent), ("Logging", logging)):
        timings["all"] = list(itertools.chain(*timings.values()))
        rows.append([name, len(timings["all"]), statistics.median(timings["all"]), timings.p99("all")])
    factor = logging.p99("all") / silent.p99("all")
    yield Table(
        f"Other agents' calls beside {runs} runs that log {LINES_PER_SECOND} lines a second each",
        ["Runs", "Calls", "Median, ms", "p99, ms"],
        rows,
        note=f"Logging makes the p99 {factor:.2f} times as long. The goal is {GOAL} at most.",
        problems=problems,
    )
