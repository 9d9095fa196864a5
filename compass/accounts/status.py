"""Writes what an agent is doing, and tells sockets when its presence or activity changes."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from compass.accounts import queries
from compass.accounts.models import IN_USE, Account
from compass.accounts.presence import Presence, RunState
from compass.accounts.selectors import only_the_account, viewers_of_agent
from compass.core import events, prepared

_SEEN_PRECISION = timedelta(seconds=15)


def lock(agent: Account) -> None:
    """Takes the agent's one lock, which also guards its board, and brings `agent` up to date.

    Take it before any row that belongs to the agent: a call by the agent itself may hold it from its start.
    """
    (row,) = _lock(agent=agent.pk)
    for name, value in zip(queries.LOCKED_FIELDS, row, strict=True):
        setattr(agent, name, value)


def lock_all(agents: Collection[Account]) -> None:
    """Takes several agents' locks, for a caller that holds none of them.

    An agent's call takes its own lock and may then want another's, so no order is safe. This waits only while it holds
    nothing: where one is busy, it lets go of the rest, waits for that one, and tries again.
    """
    ids = {agent.pk for agent in agents}
    rows = Account.objects.filter(pk__in=ids).values_list("pk", flat=True)
    busy = ids
    while busy:
        with transaction.atomic():
            _lock(agent=min(busy))
            busy = ids - set(rows.select_for_update(no_key=True, skip_locked=True))
            transaction.set_rollback(bool(busy))
    for agent in agents:
        lock(agent)


def seen(agent: Account) -> None:
    """Records that the agent made a call, and so is online. Most calls write nothing."""
    now = timezone.now()
    just_seen = agent.last_seen_at and now - agent.last_seen_at < _SEEN_PRECISION
    if just_seen and agent.run_state != RunState.ENDED and agent.dormant_since is None:
        return
    if agent.presence == Presence.WORKING and queries.mark_seen_if_still_working(agent, now):
        agent.last_seen_at = now  # It stays working, so there is nothing to announce.
        return
    lock(agent)
    if agent.presence == Presence.OFFLINE:
        agent.run_state = RunState.NO_HOOKS  # Whatever its hooks last said, they did not report this.
    agent.last_seen_at, agent.dormant_since = now, None
    _save(agent)


def set_activity(agent: Account, activity: str) -> None:
    lock(agent)
    changed, agent.activity = activity != agent.activity, activity
    _save(agent, changed=changed)


def set_run_state(agent: Account, run_state: RunState, *, turn: int | None = None, heard: bool = True) -> None:
    """Stores what the hooks say. `heard` is false for an inferred state, which does not show the agent online."""
    lock(agent)
    now = timezone.now()
    if changed := run_state != agent.run_state:
        agent.run_state, agent.run_state_since = run_state, now
    if turn is not None:
        agent.turn = turn
    if heard:
        agent.last_seen_at = now
    if heard and run_state != RunState.ENDED and agent.dormant_since:  # A conversation may end after its worktree.
        agent.dormant_since, changed = None, True
    _save(agent, changed=changed)


def set_stopped(agent: Account, reason: str, resume_command: str) -> None:
    lock(agent)
    agent.stopped_at, agent.stop_reason, agent.resume_command = timezone.now(), reason, resume_command
    agent.save(update_fields=["stopped_at", "stop_reason", "resume_command"])
    announce(agent)


def clear_stopped(agent: Account) -> None:
    lock(agent)
    agent.stopped_at = None
    _save(agent, changed=True)


def make_dormant(agent: Account) -> None:
    """Takes the agent out of lists until its next call. The caller holds its lock."""
    agent.dormant_since = agent.dormant_since or timezone.now()
    _save(agent, changed=True)


def asks_changed(agent: Account, *, has_open_ask: bool) -> None:
    lock(agent)
    agent.has_open_ask, agent.asks_changed_at = has_open_ask, timezone.now()
    _save(agent)


def announce_presence_timeouts() -> None:
    """Announces the changes that came from time passing."""
    for agent in Account.objects.filter(IN_USE).exclude(announced_presence=Presence.OFFLINE).order_by("pk"):
        if agent.presence != agent.announced_presence:
            lock(agent)
            _save(agent)


def announce(agent: Account) -> None:
    events.publish(
        "presence_changed",
        to=viewers_of_agent,
        subject=agent.pk,
        agent=agent.handle,
        presence=agent.presence,
        activity=agent.activity,
    )


def announce_refresh(agent: Account) -> None:
    """Tells open pages that something which Compass adds to the agent's board, such as a gate, has changed."""
    events.publish("board_refreshed", to=viewers_of_agent, subject=agent.pk, agent=agent.handle)


def announce_settings(user_id: int) -> None:
    events.publish("settings_changed", to=only_the_account, subject=user_id)


def announce_to_admins() -> None:
    """Tells the tenant admins' open pages that something which they manage has changed, such as a user."""
    for (admin_id,) in _admins():
        announce_settings(admin_id)


def announce_access(account_ids: Iterable[int]) -> None:
    """Makes these accounts' sockets, and every waiting request, read again: what they may see has changed."""
    for account_id in account_ids:
        events.publish("resync", to=only_the_account, subject=account_id)
    events.wake(events.EVERY_TOPIC)


def _save(agent: Account, *, changed: bool = False) -> None:
    if changed or agent.presence != agent.announced_presence:
        agent.announced_presence = agent.presence
        announce(agent)
    queries.save_status(agent)


@prepared.Query
def _lock() -> QuerySet[Account, Any]:
    agent = Account.objects.filter(pk=prepared.Parameter("agent"))
    return agent.select_for_update(no_key=True).values_list(*queries.LOCKED_FIELDS)


@prepared.Query
def _admins() -> QuerySet[Account, Any]:
    return Account.objects.filter(IN_USE, owner=None, is_admin=True).values_list("pk")
