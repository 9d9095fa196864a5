"""Which Apprise addresses a user may name. The server makes the request, so an address must not choose the host."""

from typing import Any
from urllib.parse import parse_qsl

from django.conf import settings

from compass.core.errors import InvalidArgument

FIXED_HOST = {"discord", "gchat", "mailgun", "pbul", "pover", "resend", "sendgrid", "slack", "tgram"}

# Other options can name a host, or a file on the server.
_HARMLESS_OPTIONS = {"from", "to", "priority", "tags", "thread", "topic", "sound", "region"}


def service_at(url: str) -> Any:
    """Returns the Apprise service for an address, or raises `InvalidArgument` if the address is not allowed."""
    import apprise  # It loads over a hundred plugins, so only a process that notifies pays for it.

    service: Any = apprise.Apprise.instantiate(url)
    if service is None:
        raise InvalidArgument("This is not an Apprise address. Write one like ntfy://my-topic or slack://…", "url")
    schemes = type(service).schemas(service)
    if schemes & set(settings.NOTIFY_SCHEMES):
        return service
    if not _has_fixed_host(service, schemes):
        raise InvalidArgument(
            f"This {service.service_name} address names its own host. The server's operator can allow that, "
            f"with COMPASS_NOTIFY_SCHEMES={min(schemes)}.",
            "url",
        )
    for option, _ in parse_qsl(url.partition("?")[2].replace(";", "&"), keep_blank_values=True):
        if option.lower() not in _HARMLESS_OPTIONS:
            raise InvalidArgument(f"The only options allowed are: {', '.join(sorted(_HARMLESS_OPTIONS))}.", "url")
    return service


def _has_fixed_host(service: Any, schemes: set[str]) -> bool:
    from apprise.plugins.email.templates import EMAIL_TEMPLATES

    if "ntfy" in schemes:
        return bool(service.mode == "cloud")
    if "mailto" in schemes:
        return service.smtp_host in {provider.get("smtp_host") for _, _, provider in EMAIL_TEMPLATES}
    return bool(schemes & FIXED_HOST)
