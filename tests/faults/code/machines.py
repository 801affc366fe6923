"""Real runners. Each has a home and a checkout of its own, so they share nothing but the remote."""

from tests.faults.code.site import COMMAND
from tests.support.shell import Shell


class Machine(Shell):
    def __init__(self, site, number, url, agent, concurrency):
        super().__init__(site.folder / f"home-{number}", url)
        self.home.mkdir()
        self._agent, self._checkout = agent, site.another_checkout(f"checkout-{number}")
        self._arguments = ("agent", "--tasks", "--concurrency", str(concurrency), "--", *COMMAND)
        self._marks = {"FAULTS": str(site.folder), "RUNNER": str(number)}
        self.switch_on()

    def switch_on(self):
        self.process = self.start(self._agent, *self._arguments, cwd=self._checkout, **self._marks)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def has_recovered(self):
        """Whether no tree holds work that is nowhere else."""
        return not any(self.home.glob("**/repositories/*-trees/command-*/turn.json"))

    def complaints(self):
        """A runner never ends by itself, and no thread of it dies."""
        if self.process.poll() is not None:
            yield f"{self.process.log} ended with {self.process.returncode}"
        for log in self.home.glob("process-*.log"):
            if "Traceback" in log.read_text(errors="replace"):
                yield f"{log} has a traceback"
