"""The two ways to run Claimboard, and what can go wrong with each. A fault returns once it has been mended."""

import asyncio
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psutil

from claimboard.board.basics.refusals import CannotStart, Refusal
from claimboard.board.storage.tables.records import OutboxEntry
from claimboard.board.timers.timelines import TIMELINES
from claimboard.runtime import backups, relay
from tests.faults.actors import SETTINGS
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.waiting import eventually

SERVER_SETTINGS = SETTINGS | {"sweep_seconds": 3, "log_format": "json", "fetch_allow": "127.0.0.1"}
# A pause can outlast a lease.
OUTAGE_SECONDS = (0.2, 4)
LONGER_THAN_A_LEASE = SETTINGS["lease_seconds"] + 0.5
COMMON_FAULTS = (
    *("kill_api", "pause_api", "kill_background", "pause_background", "repeat_outbox_sends"),
    *("kill_a_runner_in_a_step", "pause_a_runner_in_a_step", "outlast_the_leases", "restore_a_backup"),
)


class Topology(ExitStack):
    """The run gives it its `actors` and `runners` once it has started."""

    workers = ()

    def __init__(self, folder, chance, history, settings=SERVER_SETTINGS):
        super().__init__()
        self.folder, self.chance, self.history, self.settings = folder, chance, history, settings

    def api(self):
        return self.chance.choice(self.apis)

    def linger(self):
        time.sleep(self.chance.uniform(*OUTAGE_SECONDS))

    @contextmanager
    def paused(self, process):
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)

    def pause(self, process):
        with self.paused(process):
            self.linger()

    def supervise(self):
        """Does what a service manager would."""

    @contextmanager
    def between_calls(self):
        with ExitStack() as waiting:
            for actor in self.actors:
                waiting.enter_context(actor.busy)
            yield

    def kill_a_runner_in_a_step(self):
        self.runners.await_a_step().kill()

    def pause_a_runner_in_a_step(self):
        """Until the other runner has begun the step again."""
        with self.paused(self.runners.await_a_step()):
            self.runners.await_a_step()

    def outlast_the_leases(self):
        """Suspends every API process. The rest either sleep too, as on a laptop, or keep looking at the deadlines."""
        processes = [psutil.Process(api.process.pid) for api in self.apis]
        if self.chance.random() < 0.5:
            processes += [child for api in processes for child in api.children()]
            processes += [worker.process for worker in self.workers]
        with ExitStack() as asleep:
            for process in processes:
                asleep.enter_context(self.paused(process))
            time.sleep(0.1)  # A signal takes a moment.
            began = time.time()
            time.sleep(LONGER_THAN_A_LEASE)
            self.history.outages.append((began, time.time()))

    def restore_a_backup(self):
        """Takes the board back to before a step was begun, while Temporal and the clients remember what followed."""
        board, file = self.apis[0].board, self.folder / f"backup-{next(self.history.order)}.db"

        def restored():
            with suppress(CannotStart):  # Until the last process has let go of the database.
                return backups.restore(board, file, replace=True)

        with self.between_calls():
            backups.back_up(board.database, file)
            remembered = len(self.history.calls)
        self.runners.await_a_step()
        with self.between_calls(), ThreadPoolExecutor() as together:
            for worker in self.workers:
                worker.kill()
            list(together.map(lambda api: api.stop(signal.SIGKILL), self.apis))
            eventually(restored)
            self.history.forget_all_but(remembered)
            list(together.map(lambda service: service.start(), [*self.apis, *self.workers]))

    def kill_api(self):
        api = self.api()
        api.stop(signal.SIGKILL)
        api.start()

    def pause_api(self):
        self.pause(self.api().process)

    def kill_background(self):
        """The relay and the sweeper, and on a single machine the worker too."""
        self.api().child("runtime.background").kill()

    def pause_background(self):
        self.pause(self.api().child("runtime.background"))

    def repeat_outbox_sends(self):
        """Sends what was true a while ago, twice over, as a relay would that had been paused in mid-send."""
        api = self.api()

        def recent(tx):
            entries = tx.all("SELECT * FROM outbox ORDER BY id DESC LIMIT 10")
            for kind, timeline in TIMELINES.items():
                subjects = tx.all(f"SELECT * FROM ({timeline.open_subjects}) AS s LIMIT 5")
                step = {"kind": kind, "step": "progress", "created_at": tx.now}
                entries += [OutboxEntry(subject_id=subject.id, **step) for subject in subjects]
            return [relay._merge(tx, [entry]) for entry in entries]

        async def send_late(temporal):
            sends = await api.board.read(None, recent) * 2
            self.chance.shuffle(sends)
            self.linger()
            sending = [relay._deliver(temporal, send, eager=False) for send in sends]
            return None in await asyncio.gather(*sending, return_exceptions=True)

        def attempt():
            self.supervise()
            with suppress(Refusal, RuntimeError):  # An earlier fault may not have worn off.
                return api.temporal(send_late)

        eventually(attempt)


class SingleMachine(Topology):
    """`claimboard serve` with its defaults: SQLite, the embedded Temporal, and its own care of its children."""

    FAULTS = (*COMMON_FAULTS, "kill_temporal", "stop_temporal", "delete_temporals_data")

    def start(self):
        self.apis = [self.enter_context(Server(self.folder, **self.settings))]

    def kill_temporal(self):
        self.api().child("start-dev").kill()

    def stop_temporal(self):
        self.pause(self.api().child("start-dev"))

    def delete_temporals_data(self):
        temporal = self.api().child("start-dev")
        with self.paused(temporal):
            _delete_temporals_files(self.api().settings.data_dir)
            temporal.kill()


class Team(Topology):
    """Two API processes and two workers, on PostgreSQL and a Temporal server of its own."""

    FAULTS = (
        *COMMON_FAULTS,
        *("kill_worker", "pause_worker", "restart_postgresql", "stop_temporal", "delete_temporals_data"),
    )

    def start(self):
        postgres = self.enter_context(Postgres(durable=True))
        self.cluster = self.enter_context(Cluster(self.folder, postgres, **self.settings))
        self.apis, self.workers = self.cluster.apis, self.cluster.workers

    def supervise(self):
        for service in (*self.workers, self.cluster.temporal):
            if service.process.poll() is not None:
                service.start()

    def kill_worker(self):
        self.chance.choice(self.workers).kill()

    def pause_worker(self):
        self.pause(self.chance.choice(self.workers).process)

    def kill_temporal(self):
        self.cluster.temporal.kill()

    def restart_postgresql(self):
        self.cluster.postgres.stop()
        self.linger()
        self.cluster.postgres.start()

    def stop_temporal(self):
        self.cluster.temporal.kill()
        self.linger()
        self.cluster.temporal.start()

    def delete_temporals_data(self):
        self.cluster.temporal.kill()
        _delete_temporals_files(self.cluster.temporal.folder)
        self.cluster.temporal.start()


def _delete_temporals_files(folder):
    for file in folder.glob("temporal-*.db*"):
        file.unlink()


TOPOLOGIES = {"single": SingleMachine, "team": Team}
