"""Checks the operator's OpenID Connect provider."""

from collections.abc import Iterator

from django.conf import settings

from compass.accounts.oidc import identities, provider
from compass.ops.doctor.findings import Finding, fail, ok

_SUBJECT = "Single sign-on"


def examine() -> Iterator[Finding]:
    if not settings.OIDC_ISSUER:
        return
    try:
        identities.tenant()
        provider.check()
    except provider.Fault as fault:
        yield fail(_SUBJECT, fault.cause, fault.mend)
    else:
        address = provider.callback_url(settings.BASE_URL)
        yield ok(_SUBJECT, f"{settings.OIDC_ISSUER} answers, and does not refuse the client. It must allow {address}")
