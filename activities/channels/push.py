"""Web Push: encrypted for the device (RFC 8291), and signed for its push service (RFC 8292)."""

import json
import re
import time
from email.utils import parseaddr
from functools import lru_cache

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
SIGNATURE_SECONDS = 6 * 3600
PUBLIC_NAME = re.compile(
    r".+\.(?!(arpa|example|home|internal|invalid|lan|local|localhost|test)$)[a-z][\w-]+", re.I
)


async def send(
    fetcher: Fetcher, key: ec.EllipticCurvePrivateKey, contact: str, device: Receiver, alert: Alert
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
    origin = f"{service.scheme}://{service.netloc.decode()}"
    period = int(time.time()) // SIGNATURE_SECONDS
    signature = _signature(key.private_numbers().private_value, origin, contact, period)
    headers = {"Content-Encoding": "aes128gcm", "TTL": str(KEEP_SECONDS), "Urgency": "high"}
    try:
        return await post(fetcher, device.url, headers | signature, body)
    except Undelivered as error:
        if error.status == 404:
            raise Gone(str(error)) from None
        raise


@lru_cache(maxsize=1024)
def _signature(secret: int, origin: str, contact: str, period: int) -> dict[str, str]:
    """Apple asks for a new one at most once an hour. It outlasts its period, so that none is sent about to expire."""
    claims = {"aud": origin, "sub": contact, "exp": (period + 2) * SIGNATURE_SECONDS}
    return dict(Vapid02(ec.derive_private_key(secret, CURVE), conf={"no-strict": True}).sign(claims))


def contact(settings: Settings, persons_email: str | None) -> str:
    """Whom a push service may turn to: an https or a mailto address. Apple refuses a name that is not public."""
    site = httpx2.URL(settings.base_url)
    if site.scheme == "https" and PUBLIC_NAME.fullmatch(site.host):
        return f"https://{site.host}"
    addresses = parseaddr(settings.mail_from or "")[1], persons_email or ""
    real = (address for address in addresses if PUBLIC_NAME.fullmatch(address.rpartition("@")[2]))
    return f"mailto:{next(real, 'claimboard@example.com')}"
