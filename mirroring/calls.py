"""Runs a mirror request for REST, MCP or a page: makes it idempotent, audits it and waits for the comment."""

from collections.abc import Callable
from typing import NamedTuple
from uuid import UUID

from compass.accounts import idempotency
from compass.accounts.models import Account
from compass.accounts.waiting import wait_as
from compass.core.errors import CompassError, FailedPrecondition, Unavailable
from compass.core.threads import run_in_tenant
from forge.services import audit
from mirroring import outbox, selectors, services, sources
from mirroring.models import State
from mirroring.schemas import MirrorOut, NewMirror

WAIT_SECONDS = 20
AUDITED_AS = "forge_mirror_messages"


class Started(NamedTuple):
    mirror_id: UUID
    repeat: bool


def start(actor: Account, new: NewMirror, key: str | None = None) -> Started:
    """`key` is an `Idempotency-Key`."""

    def request() -> str:
        return str(services.request(actor, sources.find(actor, new), sources.target(new.ref), new.note).pk)

    content = idempotency.fingerprint("mirror", new.model_dump(mode="json"))
    mirror_id, repeat = idempotency.once(actor, f"key {key}", content, request) if key else (request(), False)
    return Started(UUID(mirror_id), repeat)


def start_from_tool(agent: Account, new: NewMirror, call_id: str | None) -> Started:
    """A repeat has the same call id, or names the very same messages within ten minutes."""
    source, ref = sources.find(agent, new), sources.target(new.ref)
    content = idempotency.fingerprint("mirror", source.key, source.message_ids, str(ref), new.note)
    arguments = idempotency.fingerprint("mirror", new.model_dump(mode="json"))
    mirror_id, repeat = idempotency.once_for_tool_call(
        agent, call_id, arguments, content, lambda: str(services.request(agent, source, ref, new.note).pk)
    )
    return Started(UUID(mirror_id), repeat)


async def perform(actor: Account, ref: str, begin: Callable[[], Started]) -> tuple[MirrorOut, bool]:
    """Gives the mirror, and whether this was a repeat. The audit row commits first, so that a refusal keeps it."""
    entry = await run_in_tenant(actor.tenant_id, lambda: audit.begin(actor, AUDITED_AS, ref))

    async def end(target: str, outcome: str, detail: str) -> None:
        await run_in_tenant(actor.tenant_id, lambda: audit.end(entry, target=target, outcome=outcome, detail=detail))

    try:
        started = await run_in_tenant(actor.tenant_id, begin)
        mirror = await _result(actor, started)
    except CompassError as refusal:
        await end(ref, refusal.code, refusal.detail)
        raise
    outcome = FailedPrecondition.code if mirror.state == State.REFUSED else "repeat" if started.repeat else "ok"
    await end(mirror.ref, outcome, f"Mirror {mirror.id} is {mirror.state}. {mirror.error or mirror.url or ''}".strip())
    return mirror, started.repeat


async def _result(actor: Account, started: Started) -> MirrorOut:
    """A repeat succeeds only if the mirror is done."""
    mirror = await wait_while_pending(actor, started.mirror_id)
    if mirror.cancelled or (started.repeat and mirror.state != State.DONE):
        raise as_error(mirror)
    return mirror


async def wait_while_pending(actor: Account, mirror_id: UUID) -> MirrorOut:
    def read() -> MirrorOut:
        return selectors.describe(selectors.access_mirror(actor, mirror_id))

    def settled() -> MirrorOut | None:
        return mirror if (mirror := read()).state != State.PENDING else None

    found = await wait_as(actor, outbox.topic(mirror_id), settled, WAIT_SECONDS)
    return found or await run_in_tenant(actor.tenant_id, read)


def as_error(mirror: MirrorOut) -> FailedPrecondition | Unavailable:
    if mirror.cancelled:
        return FailedPrecondition(f"Mirror {mirror.id} was cancelled.")
    if mirror.state == State.REFUSED:
        return FailedPrecondition(f"Mirror {mirror.id} was refused. {mirror.error}")
    return Unavailable(f"Mirror {mirror.id} is {mirror.state}, and Compass keeps trying. {mirror.error or ''}".strip())
