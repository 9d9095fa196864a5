"""Makes every web process check its open sockets as soon as a session or a token may have ended."""

from collections.abc import Collection

from django.contrib.auth.signals import user_logged_out
from django.db.models.signals import post_save
from django.dispatch import receiver

from compass.accounts import tokens
from compass.accounts.models import Account, User
from compass.core import events
from compass.core.tenancy import tenant_scope

CREDENTIALS_CHANGED = "credentials changed"
"""The topic of the `events.wake` that these receivers send."""


@receiver(post_save, sender=Account)
@receiver(post_save, sender=User)
def on_account_saved(instance: Account, created: bool, update_fields: Collection[str] | None, **_: object) -> None:
    """Notices a new password wherever it was set: in Settings, in the admin or in a shell."""
    if not created and (update_fields is None or "password" in update_fields):
        with tenant_scope(instance.tenant_id):
            events.wake(CREDENTIALS_CHANGED)


@receiver([user_logged_out, tokens.revoked])
def on_credential_ended(**_: object) -> None:
    """Retiring an account revokes its tokens, so that arrives here too."""
    events.wake(CREDENTIALS_CHANGED)
