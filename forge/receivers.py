"""Makes open pages read again when someone's right to read stored rows changes, wherever it was changed."""

from collections.abc import Collection

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from compass.accounts.models import Account, User
from compass.core import events
from compass.core.tenancy import tenant_scope
from forge.models import Grant, Subscription


@receiver([post_save, post_delete], sender=Grant)
@receiver(post_delete, sender=Subscription)
def on_access_changed(instance: Account | Grant | Subscription, **_: object) -> None:
    """It goes to everyone, since an agent's grant also decides what others see on its board."""
    with tenant_scope(instance.tenant_id):
        events.publish("resync", to=everyone, subject=instance.tenant_id)


@receiver(post_save, sender=Account)
@receiver(post_save, sender=User)
def on_account_saved(instance: Account, created: bool, update_fields: Collection[str] | None, **_: object) -> None:
    """A tenant admin reads without grants."""
    if not created and (update_fields is None or "is_admin" in update_fields):
        on_access_changed(instance)


@events.audience
def everyone(tenant_id: int, among: Collection[int]) -> Collection[int]:
    return among
