"""What is done while a trap holds a runner. Each returns once its harm has been mended."""

import signal
import time

from tests.faults.topologies import SERVER_SETTINGS

# A busy machine must be able to keep a turn, or no push would ever be in time.
SETTINGS = SERVER_SETTINGS | {"lease_seconds": 12, "turn_seconds": 12}
UNTIL_TAKEN_OVER = SETTINGS["turn_seconds"] + 1
BROKEN_SECONDS = 5
HARMS = (
    *("kill_runner", "lose_machine", "pause_runner", "kill_server", "kill_temporal", "delete_temporals_data"),
    *("push_from_outside", "break_the_base", "drop_the_task"),
)


class Harms:
    def __init__(self, system, site, machines, lead):
        self._system, self._site, self._machines, self._lead = system, site, machines, lead

    def kill_runner(self, trap):
        """It is started again at once. A push that it had begun goes on without it."""
        machine = self._machines[trap.runner]
        machine.kill()
        trap.open()
        machine.switch_on()

    def lose_machine(self, trap):
        """Its push dies with it, and it stays away until others have taken its turns."""
        machine = self._machines[trap.runner]
        machine.kill()
        trap.cut()
        time.sleep(UNTIL_TAKEN_OVER)
        machine.switch_on()

    def pause_runner(self, trap):
        """It wakes, and its push arrives, after others have taken its turns."""
        with self._system.paused(self._machines[trap.runner].process):
            time.sleep(UNTIL_TAKEN_OVER)
            trap.open()

    def kill_server(self, trap):
        for api in self._system.apis:
            api.stop(signal.SIGKILL)
        trap.open()
        for api in self._system.apis:
            api.start()

    def kill_temporal(self, _):
        self._system.kill_temporal()

    def delete_temporals_data(self, _):
        self._system.delete_temporals_data()

    def push_from_outside(self, _):
        self._site.push_from_outside({"shared": self._lead.words()})

    def break_the_base(self, trap):
        self._site.push_from_outside({"broken/outside": "A mistake"})
        trap.open()
        time.sleep(BROKEN_SECONDS)
        self._site.push_from_outside({"broken/outside": None})

    def drop_the_task(self, trap):
        for key in trap.keys:
            self._lead.drop(key)
