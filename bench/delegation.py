"""Round trips between agents beside Paperclip's, the time from a reply to the wake, and the cost of waiting."""

import asyncio
import itertools
from collections.abc import AsyncIterator

from bench.claimboard import Agent, Claimboard, DelegatingPair
from bench.peers.paperclip import Paperclip
from bench.processes import cpu_percent
from bench.product import Product, run_cycles
from bench.report import Options, Table, Timings, progress, ratio

PAIRS = 4
WAIT_SECONDS = 45  # The longest that `agent_inbox` allows.


async def _round_trips(product: Product, seconds: float) -> float:
    progress(f"{product.name}: round trips")
    pairs, numbers = await product.new_pairs(PAIRS), itertools.count(1)
    await run_cycles(product, pairs, numbers, seconds / 4, Timings())
    timed = await run_cycles(product, pairs, numbers, seconds, Timings())
    assert not timed.refused, f"{product.name} refused {timed.refused} round trips."
    return timed.rate


async def _reply_to_wake(pair: DelegatingPair, timings: Timings) -> None:
    thread = await pair.send()
    waiting = asyncio.create_task(pair.read_reply(thread, wait=WAIT_SECONDS))
    await asyncio.sleep(0.05)  # Let the sender's call arrive and begin to wait.
    await timings.time("wake", asyncio.gather(pair.reply(thread), waiting))


async def _wait_for_ever(agent: Agent, first_wait: int) -> None:
    for wait in itertools.chain([first_wait], itertools.repeat(WAIT_SECONDS)):
        await agent.mcp.call("agent_inbox", waitSeconds=wait)


async def _waiting_cpu(board: Claimboard, count: int, seconds: float) -> float:
    progress(f"{count:,} waiting agents")
    agents = [await board.new_agent() for _ in range(count)]
    async with asyncio.TaskGroup() as group:
        # The first waits differ, so that agents ask again at an even rate, and that cost is counted.
        waits = [
            group.create_task(_wait_for_ever(agent, 1 + n % WAIT_SECONDS)) for n, agent in enumerate(agents)
        ]
        await asyncio.sleep(2 * WAIT_SECONDS - 20)  # Until their calls also update when they were last seen.
        percent = await cpu_percent(board.pid, seconds * 3)
        for wait in waits:
            wait.cancel()
    return percent


async def run(options: Options) -> AsyncIterator[Table]:
    waiters = options.agents or 1_000
    timings = Timings()
    async with Claimboard.start() as board:
        rates = {board.name: await _round_trips(board, options.seconds)}
        [pair] = await board.new_pairs(1)
        for _ in range(options.samples):
            await _reply_to_wake(pair, timings)
        await board.settle()
        cpu = await _waiting_cpu(board, waiters, options.seconds)
    if "paperclip" in options.peers:  # The only peer with anything like messages.
        async with Paperclip.start() as peer:
            rates[peer.name] = await _round_trips(peer, options.seconds)
    yield Table(
        f"Round trips a second, {PAIRS} pairs",
        ["Product", "Round trips a second", f"{board.name} x"],
        [[name, rate, ratio(rates[board.name], rate)] for name, rate in rates.items()],
    )
    yield Table(
        "Waking and waiting",
        ["Measure", "Figure"],
        [
            ["Reply to wake, median ms", timings.median("wake")],
            [f"CPU with {waiters:,} agents waiting, % of a core", cpu],
        ],
    )
