"""The far ends of notifications: a browser's push subscription, and a mail server."""

import base64
import email.policy
import json
import os
from email import message_from_bytes

import http_ece
from aiosmtpd.controller import Controller
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.ports import free_port


def base64url(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Device:
    """`person.subscribe_push(**device.subscription)`; then `device.read(request)` decrypts what it is sent."""

    def __init__(self, endpoint):
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        point = self._key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        keys = {"p256dh": base64url(point), "auth": base64url(self._auth)}
        self.subscription = {"endpoint": endpoint, "expirationTime": None, "keys": keys}

    def read(self, request):
        return json.loads(http_ece.decrypt(request.body, private_key=self._key, auth_secret=self._auth))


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
