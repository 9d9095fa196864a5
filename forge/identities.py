"""Saves, lists and uses the tokens with which people review and merge as themselves."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from compass.accounts.models import Account
from compass.accounts.services import lock_accounts, require_user
from compass.core.encryption import encrypt
from compass.core.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from compass.core.tenancy import tenant_scope
from forge.github_app import tokens
from forge.models import Connection, ForgeIdentity, GitHubApp, Service
from forge.providers import registry
from forge.providers.base import CodeHost, CodeHostProvider
from forge.providers.errors import ForgeError, PermanentError
from forge.schemas import IdentityOut, NewIdentity
from forge.services import audit

WHERE_TO_ADD = "Settings, under Forge accounts"

_REPLACED = ("api_url", "login", "token", "checked_at", "app", "refresh_token", "expires_at", "renewing_until")


def listed(user: Account) -> list[IdentityOut]:
    addresses = dict(Connection.objects.values_list("service", "api_url"))
    return [_described(each, addresses.get(each.service)) for each in user.forge_identities.order_by("service")]


def by_code_host(user: Account) -> list[tuple[CodeHostProvider, str, IdentityOut | None]]:
    """Returns each code host that is connected or has a token of the user's, with its site and their account there."""
    saved = {each.service: each for each in listed(user)}
    return [
        (provider, provider.web_url(api_url) if api_url else "", saved.get(provider.service))
        for provider in registry.code_hosts().values()
        if (api_url := _address(provider.service)) or provider.service in saved
    ]


def usable(user: Account, service: str) -> IdentityOut | None:
    return next((each for each in listed(user) if each.service == service and each.usable), None)


def save(user: Account, service_name: str, new: NewIdentity) -> IdentityOut:
    """Asks the forge whose token it is, so it runs outside any transaction. A refused one leaves the old in place."""
    require_user(user)
    service = _code_host(service_name)
    with tenant_scope(user.tenant_id):
        if (api_url := _address(service)) is None:
            raise FailedPrecondition(f"There is no {service.label} connection. An admin has to add one first.")
    return check_and_store(user, ForgeIdentity(service=service, api_url=api_url, token=encrypt(new.token)))


def check_and_store(user: Account, identity: ForgeIdentity) -> IdentityOut:
    """Puts an unsaved identity in the place of the user's old one, if the forge says whose it is."""
    identity.tenant_id, service = user.tenant_id, Service(identity.service)
    try:
        identity.login, identity.checked_at = _client(identity).own_login(), timezone.now()
    except PermanentError as refusal:
        raise InvalidArgument(f"That token was not saved. {refusal}", "token") from None
    except ForgeError as failure:
        raise Unavailable(f"The token could not be checked, so it was not saved. {failure}") from None
    values = {name: getattr(identity, name) for name in _REPLACED}
    with tenant_scope(user.tenant_id):
        _require_still_possible(user, identity)
        saved, _ = ForgeIdentity.objects.update_or_create(user=user, service=service, defaults=values)
        audit.record(user, "save_forge_identity", service, saved.login)
        return _described(saved, _address(service))


def remove(user: Account, service_name: str) -> None:
    service = _code_host(service_name)
    if not (identity := user.forge_identities.filter(service=service).first()):
        raise NotFound(f"You have saved no {service.label} token.")
    identity.delete()
    audit.record(user, "remove_forge_identity", service, identity.login)


@contextmanager
def acting_as(user: Account, service: Service) -> Iterator[tuple[CodeHost, str]]:
    """Gives a client that acts as the user, and their login. It never falls back on Compass's own credentials."""
    identity = tokens.current(_stored(user, service))
    try:
        client = _client(identity)
    except PermanentError:
        detail = f"Your token was stored under another secret key. Save it again in {WHERE_TO_ADD}."
        raise FailedPrecondition(detail) from None
    try:
        yield client, identity.login
    except PermanentError as refusal:
        if refusal.status != 401:
            raise
        if identity.app_id is None:
            detail = f"{service.label} no longer accepts your token. Save a new one in {WHERE_TO_ADD}."
            raise FailedPrecondition(detail) from None
        # Either the person has revoked it, or another request has renewed it, which ends the old token.
        tokens.renewed(identity)
        raise Unavailable("Your sign-in with GitHub was renewed just now. Try again.") from None


def _require_still_possible(user: Account, identity: ForgeIdentity) -> None:
    """While the forge was asked, an admin may have deactivated the user or removed the App, which erases tokens."""
    lock_accounts()
    if not Account.objects.get(pk=user.pk).is_active:
        raise FailedPrecondition("You have been deactivated, so the token was not saved.")
    if identity.app_id and not GitHubApp.objects.select_for_update(no_key=True).filter(pk=identity.app_id).exists():
        raise FailedPrecondition(tokens.APP_CHANGED)


def _stored(user: Account, service: Service) -> ForgeIdentity:
    require_user(user)
    with tenant_scope(user.tenant_id):
        identity, api_url = user.forge_identities.filter(service=service).first(), _address(service)
    if identity is None:
        raise FailedPrecondition(f"This is done as you, so add your own {service.label} token in {WHERE_TO_ADD}.")
    if identity.api_url != api_url:
        raise FailedPrecondition(
            f"{service.label}'s address has changed since you saved your token, so it was not sent. "
            f"Check the new address, and save a token again in {WHERE_TO_ADD}."
        )
    return identity


def _client(identity: ForgeIdentity) -> CodeHost:
    connection = Connection(service=identity.service, api_url=identity.api_url, secret=identity.token)
    return registry.code_hosts()[identity.service].client(identity.tenant_id, connection)


def _code_host(name: str) -> Service:
    hosts = registry.code_hosts()
    if (provider := hosts.get(name.strip().lower())) is None:
        raise NotFound(f"There is no such code host. They are: {', '.join(hosts)}.", "service")
    return provider.service


def _address(service: Service) -> str | None:
    return Connection.objects.filter(service=service).values_list("api_url", flat=True).first()


def _described(identity: ForgeIdentity, api_url: str | None) -> IdentityOut:
    return IdentityOut(
        service=identity.service,
        login=identity.login,
        checked_at=identity.checked_at,
        usable=identity.api_url == api_url and bool(identity.token),
        signed_in=identity.app_id is not None,
        ended=not identity.token,
    )
