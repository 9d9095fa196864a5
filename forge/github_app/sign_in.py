"""Signing in with GitHub: a person lets the connection's App act as them, in place of pasting a token."""

from compass.accounts.models import Account
from compass.accounts.services import require_admin
from compass.core.encryption import encrypt
from compass.core.errors import FailedPrecondition, InvalidArgument, Unavailable
from compass.core.tenancy import tenant_scope
from forge import identities
from forge.github_app import tokens
from forge.github_app.schemas import OAuthCredentials
from forge.models import Connection, ForgeIdentity, GitHubApp, Service
from forge.models.github_apps import CONNECTED
from forge.providers.connections import decrypt_secret
from forge.providers.errors import ForgeError, PermanentError
from forge.providers.github import AppKey, apps, oauth
from forge.schemas import IdentityOut
from forge.services import audit


def offered_by() -> GitHubApp | None:
    return GitHubApp.objects.filter(CONNECTED).first()


def enable(admin: Account, credentials: OAuthCredentials) -> None:
    """Gives the connection's App its client secret, or a new one. It tries that first, outside any transaction."""
    require_admin(admin)
    with tenant_scope(admin.tenant_id):
        connection = Connection.objects.filter(service=Service.GITHUB).exclude(client_id="").first()
    if connection is None:
        raise FailedPrecondition("People sign in through a GitHub App, and Compass is not connected with one.")
    try:
        key = AppKey(connection.client_id, decrypt_secret(connection.secret))
        registered = apps.OwnApp(connection.api_url, key).registration()
        if registered.client_id not in ("", credentials.client_id):
            raise InvalidArgument(f"The client id of {registered.name} is {registered.client_id}.", "client_id")
        oauth.OAuthClient(connection.api_url, credentials.client_id, credentials.client_secret).check()
    except ForgeError as failure:
        raise FailedPrecondition(f"{failure} Nothing was changed.") from None
    values = {
        "name": registered.name,
        "path": registered.path,
        "client_id": credentials.client_id,
        "client_secret": encrypt(credentials.client_secret),
    }
    with tenant_scope(admin.tenant_id):
        GitHubApp.objects.update_or_create(api_url=connection.api_url, app_id=str(registered.id), defaults=values)
        audit.record(admin, "enable_github_sign_in", Service.GITHUB, registered.name)


def access_app() -> GitHubApp:
    if app := offered_by():
        return app
    raise FailedPrecondition("Signing in with GitHub is not set up. Paste a token, or ask an admin to set it up.")


def consent_page(app: GitHubApp, *, redirect_uri: str, state: str, verifier: str) -> str:
    return tokens.client_of(app).consent_page(redirect_uri=redirect_uri, state=state, verifier=verifier)


def finish(user: Account, app_id: int, code: str, *, redirect_uri: str, verifier: str) -> IdentityOut:
    """Runs outside any transaction. A failure leaves the person's old token in place."""
    with tenant_scope(user.tenant_id):
        app = offered_by()
    if app is None or app.pk != app_id:
        raise FailedPrecondition(tokens.APP_CHANGED)
    try:
        given = tokens.client_of(app).exchange(code, redirect_uri=redirect_uri, verifier=verifier)
    except oauth.WrongClientError as refusal:
        raise FailedPrecondition(f"{refusal} {tokens.ASK_AN_ADMIN}") from None
    except PermanentError as refusal:
        raise FailedPrecondition(f"{refusal} Nothing was changed.") from None
    except ForgeError as failure:
        raise Unavailable(f"{failure} Nothing was changed. Sign in again in a moment.") from None
    identity = ForgeIdentity(service=Service.GITHUB, api_url=app.api_url, app=app, **tokens.columns(given))
    return identities.check_and_store(user, identity)
