"""Keeps agents from waking each other without end. Each wake starts a turn, and each turn costs their owner money."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from compass.accounts.models import Account
from compass.accounts.status import announce_refresh
from compass.comms.models import Cause, WakeStreak

MOST_WAKES = 10
WITHIN = timedelta(minutes=10)


def may_wake(agent: Account, notice_ids: Sequence[int]) -> bool:
    """Whether the agent is to be woken to be given these notices. If it is, the wake is counted."""
    causes = set(agent.notices.filter(wakes=True).values_list("cause", flat=True).distinct())
    if causes != {Cause.AGENT}:
        if causes:
            end_streak(agent)
        return bool(causes)
    now = timezone.now()
    streak, _ = WakeStreak.objects.select_for_update().get_or_create(agent=agent)
    if streak.held_since:
        return False
    if streak.last_notice_id in notice_ids:
        return True  # The same wake again, because it was not confirmed.
    streak.times = [time for time in streak.times if now - time < WITHIN]
    if len(streak.times) < MOST_WAKES:
        streak.times, streak.last_notice_id = [*streak.times, now], max(notice_ids)
    else:
        streak.held_since = now
        announce_refresh(agent)
    streak.save()
    return streak.held_since is None


def note_prompt(agent: Account) -> None:
    """A person's prompt ends the streak. Harnesses report a wake as a prompt too, so the first after one does not."""
    woken = WakeStreak.objects.filter(agent=agent, held_since=None).exclude(last_notice_id=None)
    if not woken.update(last_notice_id=None):
        end_streak(agent)


def end_streak(agent: Account) -> None:
    """Starts the count again, once the agent has a turn that no other agent caused."""
    WakeStreak.objects.filter(agent=agent).delete()
