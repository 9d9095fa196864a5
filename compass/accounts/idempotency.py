"""Makes a call that creates something safe to repeat."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from compass.accounts.models import Account, IdempotencyRecord
from compass.core.encryption import decrypt, encrypt
from compass.core.errors import Conflict
from compass.core.tenancy import lock

KEPT_FOR = timedelta(hours=24)
REPEAT_WINDOW = timedelta(minutes=10)
"""A model that retries sends a new call id, so within this time the same content is the same call."""


def fingerprint(*content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def once(
    account: Account, key: str, content: str, create: Callable[[], str], *, within: timedelta = KEPT_FOR
) -> tuple[str, bool]:
    """Returns the result of `create`, or of its earlier run under the same key, and whether this was a repeat.

    `content` is the call's fingerprint. The record commits with what was created, so a refused call leaves none.
    """
    lock(f"receipt {account.pk} {key}")
    now = timezone.now()
    if record := IdempotencyRecord.objects.filter(account=account, key=key, created_at__gt=now - within).first():
        if record.fingerprint != content:
            raise Conflict("This Idempotency-Key was used for a different request. Use a new key.", "Idempotency-Key")
        return decrypt(record.result), True
    result = create()
    fields = {"fingerprint": content, "result": encrypt(result), "created_at": now}
    IdempotencyRecord.objects.update_or_create(account=account, key=key, defaults=fields)
    return result, False


def once_for_tool_call(
    account: Account, call_id: str | None, arguments: str, content: str | None, create: Callable[[], str]
) -> tuple[str, bool]:
    """Like `once`. A repeat has the same call id and `arguments`, or a recent call's `content`. Both are hashes."""
    same_content = False

    def by_content() -> str:
        nonlocal same_content
        if content is None:
            return create()
        result, same_content = once(account, f"arguments {content}", "", create, within=REPEAT_WINDOW)
        return result

    if call_id is None:
        result, same_id = by_content(), False
    else:  # Some providers number their calls afresh in each conversation, so the id alone is no proof.
        result, same_id = once(account, f"call {fingerprint(call_id, arguments)}", "", by_content)
    return result, same_id or same_content
