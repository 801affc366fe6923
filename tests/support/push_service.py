"""A push service that refuses whatever RFC 8030, 8291 or 8292 lets one refuse. It shares no library with the sender."""

import json
import re
import time

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

from tests.support.notifications import Device, from_base64url, point_key
from tests.support.receiver import Receiver

VAPID = re.compile(r"vapid t=(?P<signed>[\w-]+\.[\w-]+)\.(?P<signature>[\w-]+), ?k=(?P<key>[\w-]+)")


class PushService(Receiver):
    """`accepted` has the requests that it took, and `faults` why it refused the others."""

    def __init__(self, tls):
        super().__init__(tls)
        self.url = f"https://127.0.0.1:{self.port}"
        self.accepted, self.faults = [], []

    def subscribe(self, path, server_key):
        """As a browser's subscription is, it is bound to one server's key."""

        def judge(request):
            for holds, status, fault in self._rules(request, server_key):
                if not holds:
                    self.faults.append(fault)
                    return status
            self.accepted.append(request)
            return 201

        return Device(self.serve(path, judge))

    def _rules(self, request, server_key):
        headers = request.headers
        yield request.method == "POST", 405, "method"
        yield len(request.body) <= 4096, 413, "size"
        yield headers.get("ttl", "").isdecimal(), 400, "TTL"
        yield headers.get("urgency", "normal") in ("very-low", "low", "normal", "high"), 400, "Urgency"
        yield re.fullmatch(r"[\w-]{1,32}", headers.get("topic", "none")), 400, "Topic"
        yield headers.get("content-encoding") == "aes128gcm", 400, "Content-Encoding"
        yield not {"encryption", "crypto-key"} & headers.keys(), 400, "a draft's header"
        yield (vapid := VAPID.fullmatch(headers.get("authorization", ""))), 401, "Authorization"
        yield vapid["key"] == server_key, 403, "another server's key"
        yield _is_signed(vapid), 403, "signature"
        yield from_base64url(server_key) != request.body[21:86], 400, "one key both signs and encrypts"
        header, claims = (json.loads(from_base64url(part)) for part in vapid["signed"].split("."))
        yield header["alg"] == "ES256", 403, "alg"
        yield claims["aud"] == self.url, 403, "aud"
        yield isinstance(claims["exp"], int) and 0 < claims["exp"] - time.time() <= 86_400, 403, "exp"
        yield re.fullmatch(r"(mailto:[^@\s]+@|https://)[\w.-]+\.[a-z]+", claims["sub"]), 403, "sub"


def _is_signed(vapid):
    raw = from_base64url(vapid["signature"])
    signature = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
    try:
        point_key(from_base64url(vapid["key"])).verify(
            signature, vapid["signed"].encode(), ec.ECDSA(hashes.SHA256())
        )
    except InvalidSignature:
        return False
    return len(raw) == 64
