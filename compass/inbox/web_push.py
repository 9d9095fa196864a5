"""Sends a notification to a browser through its push service (RFC 8030), encrypted for that browser alone."""

import base64
import json
import re
from datetime import timedelta
from fnmatch import fnmatchcase

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.utils.crypto import salted_hmac

from compass.core.errors import InvalidArgument, NotFound, Unavailable
from compass.core.fence import one_line
from compass.environment import Host
from compass.inbox.messages import Message
from compass.inbox.schemas import PushSubscription

# Those of Chrome, Chromium, Firefox, Safari and Edge.
KNOWN_SERVICES = (
    "fcm.googleapis.com",
    "jmt17.google.com",
    "*.push.services.mozilla.com",
    "*.push.apple.com",
    "*.notify.windows.com",
)
KEPT_FOR = timedelta(hours=12)
"""How long a push service holds a message for a device that is off."""
TIMEOUT_SECONDS = 10
# A push service need take only 4,096 bytes, encryption included, and a character can take four.
TITLE_LENGTH = 100
BODY_LENGTH = 400

# Stricter than a URL, so that no parser can read another host out of it.
_ENDPOINT = re.compile(r"(?P<scheme>https?)://(?P<authority>[a-z0-9.-]+(:(?P<port>[0-9]{1,5}))?)/[!-~]*")


def public_key() -> str:
    """Returns the `applicationServerKey` with which a browser subscribes."""
    point = _private_key().public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return base64.urlsafe_b64encode(point).decode().rstrip("=")


def check_endpoint(endpoint: str) -> None:
    """Raises `InvalidArgument` unless it is at a known push service, or at one that the operator has allowed."""
    if (parts := _ENDPOINT.fullmatch(endpoint)) is None or int(parts["port"] or 0) > 65535:
        raise InvalidArgument("This is not the address of a push service.", "endpoint")
    known = parts["scheme"] == "https" and any(fnmatchcase(parts["authority"], each) for each in KNOWN_SERVICES)
    if not known and not any(host.covers(Host.parse(endpoint)) for host in settings.PUSH_HOSTS):
        raise InvalidArgument(
            "Compass does not know this browser's push service. The server's operator can allow it, "
            f"with COMPASS_PUSH_HOSTS={parts['authority']}.",
            "endpoint",
        )


def push(subscription: PushSubscription, message: Message) -> None:
    """Raises `NotFound` if the subscription has ended for good, and another `CompassError` on any other failure."""
    import requests
    from py_vapid import Vapid
    from pywebpush import WebPushException, webpush  # It loads aiohttp, so only a process that pushes pays for it.

    check_endpoint(subscription.endpoint)  # Again, because the operator may have withdrawn the host.
    with requests.Session() as session:
        session.max_redirects = 0
        try:
            webpush(
                {"endpoint": subscription.endpoint, "keys": subscription.model_dump(include={"p256dh", "auth"})},
                _payload(message),
                Vapid(_private_key(), conf={"no-strict": True}),  # Its own check refuses an address with a port.
                {"sub": _contact()},
                timeout=TIMEOUT_SECONDS,
                ttl=int(KEPT_FOR.total_seconds()),
                headers={"Urgency": "high" if message.urgent else "normal"},  # Only `high` wakes a dozing phone.
                requests_session=session,
            )
        except WebPushException as refusal:  # The text of either exception may quote the endpoint, which is a secret.
            if refusal.response.status_code in (404, 410):
                raise NotFound("The push service says that the subscription has ended.") from None
            raise Unavailable(f"The push service answered {refusal.response.status_code}.") from None
        except requests.RequestException as error:
            raise Unavailable(f"The push service did not take it ({type(error).__name__}).") from None


def _payload(message: Message) -> str:
    """What service_worker.js shows. The link is a path, since a browser may know the server by another name."""
    body = "\n".join(map(one_line, message.body.splitlines()))
    fields = {
        "title": _cut(one_line(message.title), TITLE_LENGTH),
        "body": _cut(body, BODY_LENGTH),
        "url": message.url.removeprefix(settings.BASE_URL),
    }
    return json.dumps(fields, ensure_ascii=False)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _contact() -> str:
    """VAPID asks for an `https:` or `mailto:` address of the sender."""
    return settings.BASE_URL if settings.BASE_URL.startswith("https:") else "mailto:compass@example.com"


def _private_key() -> ec.EllipticCurvePrivateKey:
    """The VAPID key. It is derived from the secret key, which every machine shares and every backup holds."""
    seed = int.from_bytes(salted_hmac("compass.web_push", "", algorithm="sha256").digest())
    return ec.derive_private_key(seed // 2 + 1, ec.SECP256R1())  # 255 bits are below the curve's order.
