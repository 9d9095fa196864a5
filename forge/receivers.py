"""Follows changes of rights and set-up, wherever made. Open pages read again, and one who has left keeps no rights."""

from collections.abc import Collection

from django.db.models import Q
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from compass.accounts.models import Account, User, Visibility
from compass.accounts.selectors import everyone
from compass.accounts.services import user_retired
from compass.accounts.status import announce_to_admins
from compass.core import events
from compass.core.tenancy import tenant_scope
from forge.models import Connection, Grant, Subscription


@receiver([post_save, post_delete], sender=Grant)
def on_grant_changed(instance: Grant, **_: object) -> None:
    with tenant_scope(instance.tenant_id):
        events.publish("resync", to=affected_by_rights_of, subject=instance.account_id)


@receiver([post_save, post_delete], sender=Connection)
@receiver([post_save, post_delete], sender=Grant)
@receiver(post_save, sender=Subscription)
def on_setup_changed(instance: Connection | Grant | Subscription, **_: object) -> None:
    with tenant_scope(instance.tenant_id):
        announce_to_admins()


@receiver(post_save, sender=Account)
@receiver(post_save, sender=User)
def on_account_saved(instance: Account, created: bool, update_fields: Collection[str] | None, **_: object) -> None:
    """A tenant admin reads without grants."""
    if not created and (update_fields is None or "is_admin" in update_fields):
        with tenant_scope(instance.tenant_id):
            events.publish("resync", to=affected_by_rights_of, subject=instance.pk)


@receiver(user_retired)
def forget_forge_identities(user: Account, **_: object) -> None:
    user.forge_identities.all().delete()


@receiver(post_delete, sender=Subscription)
def on_unsubscribed(instance: Subscription, **_: object) -> None:
    with tenant_scope(instance.tenant_id):
        events.publish("resync", to=everyone, subject=instance.tenant_id)


@events.audience
def affected_by_rights_of(account_id: int, among: Collection[int]) -> Collection[int]:
    """An agent holds its owner's grants, and its grants also decide what others see on its board."""
    boards = Visibility.objects.filter(Q(agent=account_id) | Q(agent__owner=account_id), viewer__in=among)
    return {account_id, *boards.values_list("viewer", flat=True).distinct()}.intersection(among)
