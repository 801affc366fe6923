"""The landing queue beside a loop that lands one change at a time, and how soon a turn's command starts."""

import asyncio
import resource
import statistics
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.claimboard import Claimboard
from bench.report import Options, Table, progress
from tests.support.repositories import Repository, git
from tests.support.server import Server
from tests.support.shell import Shell, interrupt
from tests.support.waiting import eventually

CHANGES, FILES = 40, 10_000
# Each of these fails beside the first change, and passes by itself. Their places decide how often a batch is halved.
CLASHING = {
    "None": (),
    "2: the 3rd and 6th": (3, 6),
    "2: the 14th and 27th": (14, 27),
    "2: the last": (39, 40),
}
VERIFY = "echo >> {0}/runs; sleep $(cat {0}/seconds); ! (test -e first && ls clashes-*)"


@dataclass
class Took:
    seconds: float = 0
    runs: int = 0
    cpu: float = 0


def _waiting_changes(folder: Path, clashing: tuple[int, ...]) -> tuple[Repository, list[str]]:
    files = {f"src/{number}.py": f"{number}\n" for number in range(200)}
    repository = Repository(folder, files, remote=True, verify=VERIFY.format(folder), review=[])
    names = ["first", *(f"clashes-{n}" if n in clashing else f"src/{n}.py" for n in range(2, CHANGES + 1))]
    (folder / "seconds").write_text("0")
    return repository, [repository.branch(f"work-{n}", {name: "New\n"}) for n, name in enumerate(names)]


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@contextmanager
def _counted(folder: Path) -> Iterator[Took]:
    (folder / "seconds").write_text("1")
    (folder / "runs").write_text("")
    took, before = Took(), _children_cpu()
    yield took
    took.runs, took.cpu = len((folder / "runs").read_text()), _children_cpu() - before


def _one_at_a_time(folder: Path, clashing: tuple[int, ...]) -> tuple[Took, list[str]]:
    repository, heads = _waiting_changes(folder, clashing)
    root = repository.root
    git(root, "fetch", "--quiet", "origin")
    with _counted(folder) as took:
        started = time.monotonic()
        for head in heads:
            git(root, "merge", "--quiet", "--no-ff", "--no-edit", head)
            if subprocess.run(VERIFY.format(folder), shell=True, cwd=root, capture_output=True).returncode:
                git(root, "reset", "--quiet", "--hard", "HEAD^")
            else:
                git(root, "push", "--quiet", "origin", "main")
        took.seconds = time.monotonic() - started
    return took, repository.files()


def _queue(
    server: Server, folder: Path, clashing: tuple[int, ...], concurrency: int
) -> tuple[Took, list[str]]:
    """The time begins before the runner's process does, and the runner has no clone or tree yet."""
    repository, heads = _waiting_changes(folder, clashing)
    live = server.workspace()
    live.person.update_project(name="shop", runners=[live.agent.id])
    for head in heads:
        key = live.person.add(project="shop")
        live.person.land_commit(id=key, commit=head)
        turn = live.agent.start_turn(id=key, repository="shop", verify=True)
        found = {"base": repository.first, "head": head, "branch": turn["verification"]["branch"]}
        repository.git("branch", found["branch"], head)
        live.agent.report_verification(turnId=turn["turnId"], result="passed", reviewAll=False, **found)
    server.caught_up()
    with Shell(folder, server.url) as shell, _counted(folder) as took:
        started = time.monotonic()
        runner = shell.runner(live.agent, "true", f"--concurrency={concurrency}", cwd=repository.root)
        eventually(lambda: not live.rows("SELECT 1 FROM changes WHERE state = 'queued'"), 300)
        took.seconds = time.monotonic() - started
        interrupt(runner)
        runner.wait()
    return took, repository.files()


def _landing(server: Server) -> Table:
    rows, problems = [], []
    for name, clashing in CLASHING.items():
        progress(f"Landing {CHANGES} changes. Failing beside others: {name}")
        with TemporaryDirectory() as folder:
            loop, expected = _one_at_a_time(Path(folder), clashing)
        for concurrency in (1, 3) if clashing else (1,):
            with TemporaryDirectory() as folder:
                queue, landed = _queue(server, Path(folder), clashing, concurrency)
            if landed != expected:
                problems.append(
                    f"{name}: the queue and the loop differ in {sorted({*landed} ^ {*expected})}."
                )
            times = [loop.seconds, queue.seconds, loop.seconds / queue.seconds]
            rows.append([name, concurrency, *times, queue.runs, queue.cpu])
    return Table(
        f"Landing {CHANGES} waiting changes, with a verify of one second",
        [
            "Fail beside others",
            "--concurrency",
            "Plain loop, s",
            "Claimboard, s",
            "Claimboard x",
            "Runs of verify",
            "Runner's CPU, s",
        ],
        rows,
        problems=problems,
    )


def _starting(server: Server, samples: int) -> Table:
    """Each turn leaves an edit, which is verified and landed before the next, so base has always moved."""
    progress(f"Starting turns on {FILES:,} files")
    live, waits = server.workspace(), []
    live.person.update_project(name="shop", runners=[live.agent.id])
    with TemporaryDirectory() as scratch, Shell(scratch, server.url) as shell:
        repository = Repository(scratch, remote=True, verify="true", review=[])
        repository.push({f"src/{n // 100}/{n}.py": f"{n}\n" * 200 for n in range(FILES)})
        script = "date +%s.%N >> ~/started; echo $CLAIMBOARD_TASK >> src/0/0.py"
        shell.runner(live.agent, script, "--tasks", cwd=repository.root)
        for number in range(samples + 1):
            key = live.person.add(project="shop")
            started = float(shell.lines("started", number + 1)[-1])
            eventually(lambda key=key: live.person.status(key) == "done")
            claimed = live.person.get_task(id=key)["runs"][-1]["startedAt"]
            waits.append(started - datetime.fromisoformat(claimed).timestamp())
    first, *later = waits
    return Table(
        f"From a claim to the start of its command, on {FILES:,} files",
        ["Measure", "Seconds"],
        [
            ["The first turn, which makes the tree", first],
            [f"Median of the next {samples}", statistics.median(later)],
            ["The slowest of them", max(later)],
        ],
    )


async def run(options: Options) -> AsyncIterator[Table]:
    async with Claimboard.start() as board:
        yield await asyncio.to_thread(_landing, board.server)
        yield await asyncio.to_thread(_starting, board.server, max(options.samples // 2, 1))
