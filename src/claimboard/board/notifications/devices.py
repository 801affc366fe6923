"""People's browsers, subscribed to Web Push, and the key by which push services know this server."""

import base64
from typing import Annotated

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import AfterValidator, Field, StringConstraints

from claimboard.board.basics.shapes import Input, Name, Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import queueing
from claimboard.board.notifications.receivers import Removed
from claimboard.board.notifications.targets import MOST_OF_A_KIND, Address, host_within_reach
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.notifications import Receiver
from claimboard.board.storage.transaction import Tx

CURVE = ec.SECP256R1()
AUTH_BYTES = 16


def from_base64url(text: str) -> bytes:
    return base64.urlsafe_b64decode(f"{text}==")


def signing_key(tx: Tx) -> ec.EllipticCurvePrivateKey:
    """Made by whichever process needs it first. It never changes, since every subscription is tied to it."""
    stored = "SELECT secret FROM server_keys WHERE name = 'vapid'"
    if tx.value(stored) is None:
        tx.run(
            "INSERT INTO server_keys (name, secret) VALUES ('vapid', :secret) ON CONFLICT DO NOTHING",
            secret=f"{ec.generate_private_key(CURVE).private_numbers().private_value:x}",
        )
    return ec.derive_private_key(int(tx.value(stored), 16), CURVE)


class PushKey(Output):
    public_key: str


@operation(Who.PEOPLE)
def get_push_key(tx: Tx, args: Write) -> PushKey:
    """The applicationServerKey with which a browser subscribes to Web Push."""
    public = signing_key(tx).public_key()
    point = public.public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)
    return PushKey(public_key=base64.urlsafe_b64encode(point).decode().rstrip("="))


def _is_a_point(text: str) -> str:
    ec.EllipticCurvePublicKey.from_encoded_point(CURVE, from_base64url(text))
    return text


def _is_an_auth_secret(text: str) -> str:
    if len(from_base64url(text)) != AUTH_BYTES:
        raise ValueError(f"must be {AUTH_BYTES} bytes, in base64url")
    return text


class DeviceKeys(Input):
    p256dh: Annotated[str, StringConstraints(max_length=100), AfterValidator(_is_a_point)] = Field(
        alias="p256dh"
    )
    auth: Annotated[str, StringConstraints(max_length=100), AfterValidator(_is_an_auth_secret)]


class SubscribePush(Write):
    endpoint: Address
    keys: DeviceKeys
    expiration_time: float | None = None  # A browser sends it. The push service says when the time has come.
    label: Name | None = None


class Subscribed(Output):
    receiver_id: str


@operation(Who.PEOPLE)
def subscribe_push(tx: Tx, args: SubscribePush) -> Subscribed:
    """Have a browser told when something enters the Inbox. Pass its PushSubscription as JSON."""
    host = host_within_reach(tx, "endpoint", args.endpoint)
    signing_key(tx)
    keys = args.keys.model_dump_json()
    others = []
    for device in queueing.receivers(tx, "push"):
        is_mine = device.member_id == tx.caller.id
        if is_mine and device.url == args.endpoint:
            tx.update(Receiver, device, secret=keys, label=args.label or device.label)
            return Subscribed(receiver_id=device.id)
        if is_mine:
            others.append(device)
        elif device.url == args.endpoint:  # The browser has changed hands.
            queueing.remove(tx, device)
    if len(others) >= MOST_OF_A_KIND:  # Browsers that are no longer used never say so.
        queueing.remove(tx, others[0])
    device = tx.insert(
        Receiver,
        id=new_id("dev"),
        kind="push",
        member_id=tx.caller.id,
        label=args.label or host,
        url=args.endpoint,
        secret=keys,
    )
    return Subscribed(receiver_id=device.id)


class UnsubscribePush(Write):
    endpoint: Address


@operation(Who.PEOPLE)
def unsubscribe_push(tx: Tx, args: UnsubscribePush) -> Removed:
    """Stop telling one of your browsers."""
    for device in queueing.receivers(tx, "push"):
        if (device.member_id, device.url) == (tx.caller.id, args.endpoint):
            queueing.remove(tx, device)
            return Removed(removed=True)
    return Removed(removed=False)
