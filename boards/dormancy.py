"""Finds the agents that have become dormant: offline for days, with no open pull request or ask."""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from boards.refs import queries
from compass.accounts import status
from compass.accounts.models import IN_USE, Account

DORMANT_AFTER = timedelta(days=3)


def due() -> list[int]:
    unused = list(_long_offline().values_list("pk", flat=True))
    return sorted(set(unused) - queries.agents_with_open_pull_requests(unused))


def mark(agent_ids: list[int]) -> None:
    """Makes these agents dormant, except any that has made a call since `due`, or is making one now."""
    for agent in _long_offline().filter(pk__in=agent_ids).select_for_update(no_key=True, skip_locked=True):
        status.make_dormant(agent)


def _long_offline() -> QuerySet[Account]:
    agents = Account.objects.filter(IN_USE, owner__isnull=False, has_open_ask=False)
    return agents.alias(seen=Coalesce("last_seen_at", "created_at")).filter(seen__lt=timezone.now() - DORMANT_AFTER)
