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
from compass.core.errors import InvalidArgument, Unavailable
from forge.calls.outputs import Written
from forge.calls.visit import Visit
from forge.clients.failures import ForgeError, PermanentError, UncertainError
from forge.models import Intent
from forge.services import intents

T = TypeVar("T")

CLOCK_MARGIN = timedelta(minutes=5)


def once(
    visit: Visit,
    repo: str,
    *,
    send: Callable[[Intent], T],
    find: Callable[[Intent], T | None],
    finish: Callable[[T], Written],
    creates_row: bool = False,
    head_branch: str = "",
) -> Written:
    """`find` looks for what an earlier `send` made. `finish` does the rest, and may run again if it fails."""
    content = fingerprint(visit.tool, visit.target, visit.arguments.model_dump(mode="json", exclude={"ref"}))
    new = Intent(agent=visit.account, fingerprint=content, repo=repo, creates_row=creates_row, head_branch=head_branch)
    with visit.scope():
        intent = intents.recall_or_record(new, call_id=visit.call_id, idempotency_key=visit.idempotency_key)
    if intent.result:
        written, repeat = Written.model_validate(intent.result), True
    else:
        # Judged before looking: an attempt that is under way could land just after the look.
        held_for = _wait_if_settling(intent)
        found = find(intent) if intent.attempts else None
        repeat = found is not None
        written = finish(_attempt(visit, intent, held_for, send, find) if found is None else found)
        with visit.scope():
            intents.finish(intent, written.model_dump(mode="json"))
    visit.outcome, visit.detail = "repeat" if repeat else "ok", written.url
    return written.model_copy(update={"repeat": repeat})


def earliest(intent: Intent) -> datetime:
    """How far back to look for it, by the forge's clock."""
    return intent.created_at - CLOCK_MARGIN


def _attempt(
    visit: Visit, intent: Intent, held_for: float, send: Callable[[Intent], T], find: Callable[[Intent], T | None]
) -> T:
    with visit.scope():
        if held_for > 0 or not intents.claim(intent):
            wait = max(math.ceil(held_for), 1)
            raise Unavailable(
                f"The same call may still be on its way. Send it again in {wait} s: it will not be done twice.",
                retry_after=wait,
            )
    in_doubt = False
    try:
        return send(intent)
    except (PermanentError, InvalidArgument):
        with visit.scope():
            intents.withdraw(intent)
        raise
    except UncertainError:
        with suppress(ForgeError):
            if (found := find(intent)) is not None:
                return found
        in_doubt = True
        raise
    finally:
        with visit.scope():
            intents.release(intent, in_doubt=in_doubt)


def _wait_if_settling(intent: Intent) -> float:
    """Returns the seconds for which an earlier attempt still holds the intent."""
    held_for = intent.held_until - timezone.now() if intent.held_until else timedelta(0)
    if not timedelta(0) < held_for <= intents.SETTLING:
        return held_for.total_seconds()
    connection.close()
    time.sleep(held_for.total_seconds())
    return 0
