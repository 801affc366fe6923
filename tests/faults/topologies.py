"""The two ways to run Claimboard, and what can go wrong with each. A fault returns once it has been mended."""

import asyncio
import signal
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from claimboard.board.basics.refusals import Refusal
from claimboard.board.storage.tables.records import OutboxEntry
from claimboard.board.timers.timelines import TIMELINES
from claimboard.runtime import relay
from tests.faults.actors import SETTINGS
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.waiting import eventually

SERVER_SETTINGS = SETTINGS | {"sweep_seconds": 3, "log_format": "json", "fetch_allow": "127.0.0.1"}
# A pause can outlast a lease.
OUTAGE_SECONDS = (0.2, 4)


class Topology(ExitStack):
    def __init__(self, folder, chance):
        super().__init__()
        self.folder, self.chance = folder, chance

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

    FAULTS = (
        *("kill_api", "pause_api", "kill_background", "pause_background"),
        *("kill_temporal", "stop_temporal", "delete_temporals_data", "repeat_outbox_sends"),
    )

    def start(self):
        self.apis = [self.enter_context(Server(self.folder, **SERVER_SETTINGS))]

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
        *("kill_api", "pause_api", "kill_background", "pause_background", "kill_worker", "pause_worker"),
        *("restart_postgresql", "stop_temporal", "delete_temporals_data", "repeat_outbox_sends"),
    )

    def start(self):
        postgres = self.enter_context(Postgres(durable=True))
        self.cluster = self.enter_context(Cluster(self.folder, postgres, **SERVER_SETTINGS))
        self.apis = self.cluster.apis

    def supervise(self):
        for service in (*self.cluster.workers, self.cluster.temporal):
            if service.process.poll() is not None:
                service.start()

    def kill_worker(self):
        self.chance.choice(self.cluster.workers).kill()

    def pause_worker(self):
        self.pause(self.chance.choice(self.cluster.workers).process)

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
