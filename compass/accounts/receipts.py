"""Makes a call that creates something safe to repeat."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from compass.accounts.models import Account, Receipt
from compass.core.encryption import decrypt, encrypt
from compass.core.errors import Conflict
from compass.core.tenancy import lock

KEPT_FOR = timedelta(hours=24)


def fingerprint(*content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def once(
    account: Account, key: str, content: str, create: Callable[[], str], *, within: timedelta = KEPT_FOR
) -> tuple[str, bool]:
    """The result of `create`, or of its earlier run under the same key, and whether this was a repeat.

    `content` is the call's fingerprint. The receipt commits with what was created, so a refused call leaves none.
    """
    lock(f"receipt {account.pk} {key}")
    now = timezone.now()
    if receipt := Receipt.objects.filter(account=account, key=key, created_at__gt=now - within).first():
        if receipt.fingerprint != content:
            raise Conflict("This Idempotency-Key was used for a different request. Use a new key.", "Idempotency-Key")
        return decrypt(receipt.result), True
    result = create()
    fields = {"fingerprint": content, "result": encrypt(result), "created_at": now}
    Receipt.objects.update_or_create(account=account, key=key, defaults=fields)
    return result, False


def forget_old() -> None:
    Receipt.objects.filter(created_at__lte=timezone.now() - KEPT_FOR).delete()
