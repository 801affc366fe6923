"""Web Push: encrypted for the device (RFC 8291), and signed for its push service (RFC 8292)."""

import json
import time
from email.utils import parseaddr

import http_ece  # type: ignore[import-untyped]
import httpx2
from cryptography.hazmat.primitives.asymmetric import ec
from py_vapid import Vapid02  # type: ignore[import-untyped]
from pydantic_core import to_json

from claimboard.activities.channels import Gone, Undelivered, post
from claimboard.activities.fetching import Fetcher
from claimboard.board.basics.settings import Settings
from claimboard.board.notifications.devices import CURVE, from_base64url
from claimboard.board.notifications.wording import Alert
from claimboard.board.storage.tables.notifications import Receiver

# How long a push service keeps a message for a device that is off.
KEEP_SECONDS = 86_400
SIGNATURE_SECONDS = 12 * 3600


async def send(
    fetcher: Fetcher, settings: Settings, key: ec.EllipticCurvePrivateKey, device: Receiver, alert: Alert
) -> str:
    keys = json.loads(device.secret)
    body = http_ece.encrypt(
        to_json({"title": alert.title, "body": alert.body, "url": alert.path, "tag": alert.tag}),
        private_key=ec.generate_private_key(CURVE),
        dh=from_base64url(keys["p256dh"]),
        auth_secret=from_base64url(keys["auth"]),
        version="aes128gcm",
    )
    service = httpx2.URL(device.url)
    claims = {
        "aud": f"{service.scheme}://{service.netloc.decode()}",
        "sub": _contact(settings),
        "exp": int(time.time()) + SIGNATURE_SECONDS,
    }
    headers = {"Content-Encoding": "aes128gcm", "TTL": str(KEEP_SECONDS), "Urgency": "high"}
    signature = Vapid02(key, conf={"no-strict": True}).sign(claims)
    try:
        return await post(fetcher, device.url, headers | signature, body)
    except Undelivered as error:
        if error.status in (404, 410):
            raise Gone(str(error)) from None
        raise


def _contact(settings: Settings) -> str:
    """A push service insists on a contact, as an https or a mailto address."""
    if settings.base_url.startswith("https://"):
        return settings.base_url
    return f"mailto:{parseaddr(settings.mail_from or 'claimboard@example.com')[1]}"
