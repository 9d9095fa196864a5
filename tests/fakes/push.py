"""A push service (RFC 8030) on loopback, and the browsers behind it. It checks VAPID (RFC 8292) and decrypts."""

import base64
import json
import os
import re
import time
from dataclasses import dataclass, field

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.fakes.listener import Listener
from tests.fakes.wire import Reply

LARGEST_BODY = 4096


@dataclass
class Subscription:
    endpoint: str
    server_key: str
    """Only the holder of this key may push to it."""
    status: int = 201
    requests: int = 0
    received: list = field(default_factory=list)
    """Each message's JSON, with its `urgency`."""
    key: object = field(default_factory=lambda: ec.generate_private_key(ec.SECP256R1()))
    secret: bytes = field(default_factory=lambda: os.urandom(16))

    @property
    def point(self):
        return self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)

    @property
    def fields(self):
        return {"endpoint": self.endpoint, "p256dh": _encoded(self.point), "auth": _encoded(self.secret)}

    def decrypt(self, body):
        """By RFC 8291, without the library that encrypted it."""
        salt, sender, record = body[:16], body[21:86], body[86:]
        shared = self.key.exchange(ec.ECDH(), _public_key(sender))
        material = HKDF(SHA256(), 32, self.secret, b"WebPush: info\0" + self.point + sender).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
        return AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0").removesuffix(b"\2")


class PushService(Listener):
    def __init__(self):
        super().__init__(self._push)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.subscriptions = {}
        self.redirect_to = ""

    def subscribe(self, server_key):
        path = f"/send/{os.urandom(8).hex()}"
        self.subscriptions[path] = Subscription(self.url + path, server_key)
        return self.subscriptions[path]

    def _push(self, request):
        subscription = self.subscriptions[request.path]
        subscription.requests += 1
        status = self._refusal(subscription, request) or subscription.status
        if status == 201:
            message = json.loads(subscription.decrypt(request.body))
            subscription.received.append({**message, "urgency": request.headers["Urgency"]})
        return Reply(status, headers={"Location": self.redirect_to})

    def _refusal(self, subscription, request):
        token, key = re.fullmatch(r"vapid t=(\S+), ?k=(\S+)", request.headers["Authorization"]).groups()
        signer = _public_key(base64.urlsafe_b64decode(key + "="))
        claims = jwt.decode(token, signer, ["ES256"], audience=self.url, options={"require": ["exp", "sub"]})
        if key != subscription.server_key or claims["exp"] > time.time() + 24 * 3600:
            return 403
        if not claims["sub"].startswith(("mailto:", "https://")):
            return 403
        if not request.headers["TTL"].isdigit() or request.headers["Content-Encoding"] != "aes128gcm":
            return 400
        return 413 if len(request.body) > LARGEST_BODY else None


def _public_key(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
