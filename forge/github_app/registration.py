"""Makes a GitHub App through the manifest flow, and turns it into the tenant's connection once it is installed.

GitHub gives an App's credentials only once, so they are stored before anything else is tried. The App then waits, and
the old connection stays, until the new one can do its work.
"""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.utils.crypto import get_random_string

from compass.accounts.models import Account
from compass.accounts.services import require_admin
from compass.core.encryption import decrypt, encrypt
from compass.core.errors import CompassError, FailedPrecondition, NotFound, Unavailable
from compass.core.tenancy import tenant_scope
from forge import webhooks
from forge.github_app.schemas import NewApp
from forge.models import Connection, GitHubApp, Service
from forge.models.github_apps import WAITING
from forge.providers import registry
from forge.providers.errors import ForgeError, PermanentError
from forge.providers.github import AppKey, apps, manifest, transport
from forge.schemas import ConnectionChange
from forge.services import audit
from forge.setup import connections, hosts

MOST_NAMED = 5


def require_allowed(admin: Account, api_url: str) -> None:
    require_admin(admin)
    hosts.require_allowed(registry.PROVIDERS[Service.GITHUB], api_url)


def webhook_address(admin: Account, api_url: str) -> str | None:
    if not (settings.PUBLIC_URL and manifest.can_reach(api_url, settings.PUBLIC_URL)):
        return None
    return webhooks.address(Connection(service=Service.GITHUB), admin.tenant)


def form(
    admin: Account, new: NewApp, state: str, *, home: str, made: str, installed: str, signed_in: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """Returns where the browser must post a manifest, and the manifest."""
    require_allowed(admin, api_url := new.address)
    # A name must be unique on all of GitHub. The person can change it there.
    name = f"Compass {new.organisation or get_random_string(6, '0123456789')}"
    return manifest.form_address(api_url, new.organisation, state), manifest.build(
        name=name,
        public=new.public,
        home=home,
        made=made,
        installed=installed,
        signed_in=signed_in,
        webhook=webhook_address(admin, api_url),
    )


def collect(admin: Account, new: NewApp, code: str) -> GitHubApp:
    """Fetches and stores the credentials of the App that GitHub has just made. After `Unavailable`, call it again."""
    with tenant_scope(admin.tenant_id):
        require_allowed(admin, api_url := new.address)
    try:
        made = apps.convert(api_url, code)
    except PermanentError as refusal:
        raise FailedPrecondition(
            f"{refusal} GitHub hands over a new App's key once, within an hour. If the App is listed in GitHub's "
            "developer settings, generate a private key for it there and paste that, or delete it and start again."
        ) from None
    except ForgeError as failure:
        raise Unavailable(f"{failure} The App has been made, and GitHub keeps its key for an hour.") from None
    with tenant_scope(admin.tenant_id):
        audit.record(admin, "make_github_app", Service.GITHUB, made.name)
        return GitHubApp.objects.create(
            api_url=api_url,
            app_id=str(made.id),
            name=made.name,
            path=made.path,
            client_id=made.client_id,
            client_secret=encrypt(made.client_secret),
            private_key=encrypt(made.pem),
            webhook_secret=encrypt(made.webhook_secret) if made.webhook_secret else "",
        )


def waiting() -> list[GitHubApp]:
    return list(GitHubApp.objects.filter(WAITING).order_by("pk"))


def access_waiting(admin: Account, app_id: int) -> GitHubApp:
    require_admin(admin)
    if app := GitHubApp.objects.filter(WAITING, pk=app_id).first():
        return app
    raise NotFound("That App is no longer waiting. It has been connected or discarded.")


def installation_page(app: GitHubApp, state: str = "") -> str:
    query = f"?{urlencode({'state': state})}" if state else ""
    return f"{transport.web_url(app.api_url)}{app.path}/installations/new{query}"


def connect_if_ready(admin: Account, app: GitHubApp) -> bool:
    """Makes a waiting App the connection, or stores why not. It runs outside any transaction.

    It believes only what GitHub's API says of the installations, since anyone can write a callback's address.
    """
    try:
        with tenant_scope(admin.tenant_id):
            require_allowed(admin, app.api_url)
        key = AppKey(app.app_id, decrypt(app.private_key))
        on_github = apps.OwnApp(app.api_url, key)
        app.installed = on_github.registration().installations_count > 0
        obstacle = _try_connecting(admin, app, key) if app.installed else "It is not installed yet."
        if obstacle and (owners := on_github.awaited_owners()):
            obstacle = f"An owner of {', '.join(owners[:MOST_NAMED])} has yet to approve its installation."
    except (ForgeError, CompassError) as failure:
        obstacle = str(failure)
    with tenant_scope(admin.tenant_id):
        GitHubApp.objects.filter(pk=app.pk).update(obstacle=obstacle, installed=app.installed)
    return not obstacle


def discard(admin: Account, app: GitHubApp) -> None:
    audit.record(admin, "discard_github_app", Service.GITHUB, app.name)
    app.delete()


def _try_connecting(admin: Account, app: GitHubApp, key: AppKey) -> str:
    """Returns the refusal, if the App cannot read what the old connection reads."""
    change = ConnectionChange(
        service=Service.GITHUB,
        api_url=app.api_url,
        client_id=key.app_id,
        secret=key.private_key,
        webhook_secret=decrypt(app.webhook_secret) if app.webhook_secret else None,
    )
    try:
        connections.connect(admin, change)
    except FailedPrecondition as refusal:
        return refusal.detail
    return ""
