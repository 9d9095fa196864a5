"""Decides which calls are the same write, and lets one attempt at it be under way at a time."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q
from django.utils import timezone

from compass.accounts.idempotency import REPEAT_WINDOW, fingerprint
from compass.accounts.models import Account
from compass.core.errors import Conflict
from compass.core.tenancy import lock
from forge.models import Intent
from forge.providers.http import DEADLINE_SECONDS

HOLD = timedelta(seconds=2 * DEADLINE_SECONDS)
"""Long enough for a token to be minted and the write to run out of time."""
SETTLING = timedelta(seconds=3)
"""A proxy can report a failure while the write behind it is still going through."""


def recall_or_record(new: Intent, *, call_id: str | None, idempotency_key: str | None) -> Intent:
    """Returns the earlier intent that `new` repeats, or else saves `new`. An idempotency key, if given, decides."""
    lock(f"intents {new.agent_id}")
    own = Intent.objects.filter(agent=new.agent).order_by("-created_at")
    if idempotency_key:
        keys = [f"key {idempotency_key}"]
        earlier = own.filter(keys__contains=keys).first()
        if earlier and earlier.fingerprint != new.fingerprint:
            raise Conflict("This Idempotency-Key was used for a different request. Use a new key.", "Idempotency-Key")
    else:
        keys = [f"call {fingerprint(call_id)}"] if call_id else []
        recent = Q(finished_at=None) | Q(finished_at__gt=timezone.now() - REPEAT_WINDOW)
        earlier = own.filter(recent | Q(keys__overlap=keys), fingerprint=new.fingerprint).first()
    intent = earlier or new
    intent.keys = sorted({*intent.keys, *keys})
    intent.save(update_fields=["keys"] if earlier else None)
    return intent


def claim(intent: Intent) -> bool:
    """Takes the right to send, unless another attempt has begun since `intent` was read."""
    unchanged = Intent.objects.filter(pk=intent.pk, attempts=intent.attempts, finished_at=None)
    return bool(
        unchanged.update(attempts=F("attempts") + 1, held_until=timezone.now() + HOLD, owner_due=intent.creates_row)
    )


def release(intent: Intent, *, in_doubt: bool) -> None:
    """Ends the attempt that `claim(intent)` began."""
    held_until = timezone.now() + SETTLING if in_doubt else None
    Intent.objects.filter(pk=intent.pk, attempts=intent.attempts + 1).update(held_until=held_until)


def withdraw(intent: Intent) -> None:
    """Deletes an intent whose only attempt was refused, which frees its key for a corrected call."""
    Intent.objects.filter(pk=intent.pk, attempts=1, finished_at=None).delete()


def finish(intent: Intent, result: dict[str, Any]) -> None:
    Intent.objects.filter(pk=intent.pk).update(result=result, finished_at=timezone.now(), owner_due=False)


def forget_finished(account: Account, ref: str, *, before: datetime | None = None) -> None:
    """Lets the same call on `ref` count as a new one. A retry that names its key is still known."""
    finished = Intent.objects.filter(agent=account, keys=[], result__ref=ref)
    finished.filter(finished_at__lt=before or timezone.now()).delete()


def with_owner_due() -> list[Intent]:
    at_rest = Q(held_until=None) | Q(held_until__lt=timezone.now())
    return list(Intent.objects.filter(at_rest, owner_due=True).select_related("agent").order_by("created_at"))


def owner_settled(intent: Intent) -> None:
    """Ends the search for what it created. It stays unfinished, so that a late retry finds that and makes no copy."""
    Intent.objects.filter(pk=intent.pk, attempts=intent.attempts).update(owner_due=False)
