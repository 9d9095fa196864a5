"""Sends a write at most once, however often it is asked for and wherever an attempt breaks off."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from django.db import connection
from django.utils import timezone

from compass.accounts.idempotency import fingerprint
from compass.core.errors import Conflict, FailedPrecondition, InvalidArgument, Unavailable, Unimplemented
from forge.models import Intent
from forge.operations.call import ForgeCall
from forge.operations.outputs import Written
from forge.providers.errors import ForgeError, PermanentError, UncertainError
from forge.services import intents

T = TypeVar("T")

CLOCK_MARGIN = timedelta(minutes=5)


def once(
    call: ForgeCall,
    repo: str,
    *,
    send: Callable[[Intent], T],
    find: Callable[[Intent], T | None],
    finish: Callable[[T], Written],
    creates_row: bool = False,
    head_branch: str = "",
) -> Written:
    """Runs `send`, unless `find` finds what an earlier attempt made, then `finish`, which runs again if it failed."""
    # Without the fields that are None, a call keeps its fingerprint when a new version adds an optional field.
    arguments = call.arguments.model_dump(mode="json", exclude={"ref"}, exclude_none=True)
    content = fingerprint(call.tool, call.target, arguments)
    new = Intent(
        agent=call.account,
        fingerprint=content,
        service=call.service,
        repo=repo,
        creates_row=creates_row,
        head_branch=head_branch,
    )
    with call.scope():
        intent = intents.recall_or_record(new, call_id=call.call_id, idempotency_key=call.idempotency_key)
    if intent.result:
        written, repeat = Written.model_validate(intent.result), True
    else:
        # Before `find`, because an attempt that is under way could take effect just after it.
        held_for = _wait_if_settling(intent)
        found = find(intent) if intent.attempts else None
        repeat = found is not None
        written = finish(_attempt(call, intent, held_for, send, find) if found is None else found)
        with call.scope():
            intents.finish(intent, written.model_dump(mode="json"))
    call.outcome, call.detail = "repeat" if repeat else "ok", written.url
    return written.model_copy(update={"repeat": repeat})


def earliest(intent: Intent) -> datetime:
    """Returns how far back to look for what the intent made, allowing for the forge's clock."""
    return intent.created_at - CLOCK_MARGIN


def _attempt(
    call: ForgeCall, intent: Intent, held_for: float, send: Callable[[Intent], T], find: Callable[[Intent], T | None]
) -> T:
    with call.scope():
        if held_for > 0 or not intents.claim(intent):
            wait = max(math.ceil(held_for), 1)
            raise Unavailable(
                f"The same call may still be on its way. Send it again in {wait} s: it will not be done twice.",
                retry_after=wait,
            )
    in_doubt = False
    try:
        return send(intent)
    except (PermanentError, Conflict, FailedPrecondition, InvalidArgument, Unimplemented):
        with call.scope():
            intents.withdraw(intent)
        raise
    except UncertainError:
        with suppress(ForgeError):
            if (found := find(intent)) is not None:
                return found
        in_doubt = True
        raise
    finally:
        with call.scope():
            intents.release(intent, in_doubt=in_doubt)


def _wait_if_settling(intent: Intent) -> float:
    """Returns the seconds for which an earlier attempt still holds the intent."""
    held_for = intent.held_until - timezone.now() if intent.held_until else timedelta(0)
    if not timedelta(0) < held_for <= intents.SETTLING:
        return held_for.total_seconds()
    connection.close()
    time.sleep(held_for.total_seconds())
    return 0
