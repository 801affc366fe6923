"""`claimboard`, for a runner that must not outlive the demo, however that ends. The demo holds its input open."""

import os
import signal
import threading

from claimboard.cli.main import main


def _stop_with_the_demo() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_demo, daemon=True).start()
    main()
