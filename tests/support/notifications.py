"""The far ends of notifications: a browser's push subscription, and a mail server."""

import base64
import email.policy
import json
import os
from email import message_from_bytes

from aiosmtpd.controller import Controller
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from tests.support.ports import free_port


def base64url(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def from_base64url(text):
    return base64.urlsafe_b64decode(text + "==")


def point_key(point):
    assert (len(point), point[0]) == (65, 4), "not an uncompressed point"
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def _derive(length, salt, info, secret):
    return HKDF(hashes.SHA256(), length, salt, info).derive(secret)


class Device:
    """`person.subscribe_push(**device.subscription)`; then `device.read(request)` decrypts what it is sent."""

    def __init__(self, endpoint):
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self._point = self._key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        keys = {"p256dh": base64url(self._point), "auth": base64url(self._auth)}
        self.subscription = {"endpoint": endpoint, "expirationTime": None, "keys": keys}

    def read(self, request):
        return json.loads(self.decrypt(request.body))

    def decrypt(self, body):
        """As RFC 8291 says, and not by the sender's library: one record, which ends with its delimiter."""
        salt, record_size, sender, record = body[:16], int.from_bytes(body[16:20]), body[21:86], body[86:]
        assert (body[20], len(record) <= record_size) == (len(sender), True)
        shared = self._key.exchange(ec.ECDH(), point_key(sender))
        secret = _derive(32, self._auth, b"WebPush: info\0" + self._point + sender, shared)
        key = _derive(16, salt, b"Content-Encoding: aes128gcm\0", secret)
        nonce = _derive(12, salt, b"Content-Encoding: nonce\0", secret)
        plain = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
        assert plain.endswith(b"\2")
        return plain[:-1]


class MailServer:
    """A real SMTP server on loopback. The options are aiosmtpd's; `refusals` are its next answers to a message."""

    def __init__(self, **options):
        self.port, self.messages, self.refusals = free_port(), [], []
        self._controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="mail.test", **options
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        message = message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients = envelope.rcpt_tos
        self.messages.append(message)
        return "250 OK"


def give_address(workspace, member, address):
    workspace.apply(
        lambda tx: tx.run("UPDATE members SET email = :to WHERE id = :id", to=address, id=member.id)
    )


def ask(workspace, question="Ship it?", title="A task"):
    """Puts a question into the Inbox, and returns its id."""
    lease = workspace.agent.claim(workspace.person.add(title))
    return workspace.agent.request_input(**lease, question=question)["questionId"]


def log_of(person, receiver_id, **filters):
    """A receiver's deliveries, oldest first."""
    return person.list_deliveries(receiverId=receiver_id, limit=200, **filters)["deliveries"][::-1]
