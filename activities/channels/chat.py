"""Apprise targets: ntfy, Slack and the like. Apprise runs in a process of its own; apprise_process.py says why."""

import asyncio
import json
import os
import sys

from claimboard.activities.channels import Undelivered
from claimboard.board.basics.settings import Settings
from claimboard.board.notifications import wording
from claimboard.board.notifications.wording import Alert
from claimboard.board.storage.tables.notifications import Receiver

PROCESS_SECONDS = 30
PROGRAM = "claimboard.activities.channels.apprise_process"
# It gets none of the server's secrets, no proxy and no ~/.netrc.
KEPT_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
ENVIRONMENT = {"NO_PROXY": "*", "NETRC": os.devnull}


async def send(settings: Settings, target: Receiver, alert: Alert) -> str:
    order = {
        "url": target.url,
        "fetch_allow": settings.fetch_allow,
        "title": alert.title,
        "body": f"{wording.without_markup(alert.body)}\n{settings.base_url}{alert.path}",
    }
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", PROGRAM),
        env=ENVIRONMENT | {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # Apprise's own messages may quote the URL.
    )
    try:
        async with asyncio.timeout(PROCESS_SECONDS):
            failure, _ = await process.communicate(json.dumps(order).encode())
    except TimeoutError:
        raise Undelivered(f"There was no answer within {PROCESS_SECONDS} seconds.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if failure or process.returncode:
        raise Undelivered(failure.decode().strip() or "Apprise ended with an error.")
    return "The service took it."
