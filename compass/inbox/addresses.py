"""Which Apprise addresses a user may name. The server makes the request, so an address must not choose the host."""

import re
from typing import Any

from django.conf import settings

from compass.core.errors import InvalidArgument

FIXED_HOST = {"discord", "gchat", "mailgun", "pbul", "pover", "resend", "sendgrid", "slack", "tgram"}

# The others name a file on the server (`template`, `pgppub`), lead to another host (`wkd`, `redirect`), or hold a
# worker for as long as they like (`rto`, `retry`). The host that `mode` or `smtp` leads to is checked.
_HARMLESS_OPTIONS = {
    *("apikey", "auth", "key", "pass", "password", "token", "user", "verify", "workspace"),
    *("batch", "bcc", "cc", "detect", "email", "mode", "region", "smtp", "thread", "threadkey", "to", "topic"),
    *("avatar", "avatar_url", "botname", "from", "name", "reply"),
    *("actions", "attach", "click", "filename", "href", "url", "url_title"),
    *("delay", "e2ee", "expire", "flags", "interval", "ping", "priority", "silent", "sound", "tags", "tts", "xtags"),
    *("album", "blocks", "content", "emojis", "fields", "footer", "footer_logo", "format", "image", "inline", "mdv"),
    *("overflow", "preview", "timestamp", "tz"),
}
_HEADER_OR_VARIABLE = ("+", ":")


def service_at(url: str) -> Any:
    """Returns the Apprise service for an address, or raises `InvalidArgument` if the address is not allowed."""
    import apprise  # It loads over a hundred plugins, so only a process that notifies pays for it.
    from apprise.utils.parse import parse_qsd

    service: Any = apprise.Apprise.instantiate(url)
    if service is None:
        raise InvalidArgument("This is not an Apprise address. Write one like ntfy://my-topic or slack://…", "url")
    schemes = type(service).schemas(service)
    if schemes & set(settings.NOTIFY_SCHEMES):
        return service
    remedy = f"The server's operator can allow it, with COMPASS_NOTIFY_SCHEMES={min(schemes)}."
    if not _has_fixed_host(service, schemes):
        raise InvalidArgument(f"Compass does not know the host of this {service.service_name} address. {remedy}", "url")
    harmless = _HARMLESS_OPTIONS | ({"template"} if "sendgrid" in schemes else set())  # There it is an id.
    for option in parse_qsd(url.partition("?")[2])["qsd"]:  # type: ignore[no-untyped-call]
        if option and option not in harmless and not option.startswith(_HEADER_OR_VARIABLE):
            raise InvalidArgument(f"The option {option[:20]!r} is not allowed here. {remedy}", "url")
    return service


def label_of(service: Any) -> str:
    """Returns enough of the address to tell it from another.

    Apprise masks tokens, but not an ntfy topic or a webhook's path, which are all that it takes to read or post there.
    """
    scheme, _, rest = service.url(privacy=True).partition("?")[0].partition("://")
    public = {service.host, str(service.port), "****"}
    masked = re.sub(r"[^/:@]{3,}", lambda word: word[0] if word[0] in public else f"{word[0][0]}…{word[0][-1]}", rest)
    return f"{scheme}://{masked.rstrip('/')}"


def _has_fixed_host(service: Any, schemes: set[str]) -> bool:
    from apprise.plugins.email.templates import EMAIL_TEMPLATES

    if "ntfy" in schemes:
        return bool(service.mode == "cloud" or (service.host.lower() == "ntfy.sh" and service.port in (None, 443)))
    if "mailto" in schemes:
        providers = {provider.get("smtp_host") for _, _, provider in EMAIL_TEMPLATES}
        return bool(service.smtp_host) and service.smtp_host.lower() in providers
    return bool(schemes & FIXED_HOST)
