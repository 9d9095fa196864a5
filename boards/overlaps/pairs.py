"""Stores which pairs of agents overlap, and when that began and ended. The caller holds the lock of their kind."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from boards.models import Overlap
from boards.overlaps import telling
from boards.overlaps.queries import CommonPaths
from compass.core.prepared import Ids

REMEMBERED_FOR = timedelta(hours=1)
"""An overlap that comes back within this time is the same news."""


class Pair(NamedTuple):
    agent_id: int
    other_id: int
    ref: str = ""
    repo: str = ""

    def mirrored(self) -> "Pair":
        return self._replace(agent_id=self.other_id, other_id=self.agent_id)


def involving(agent_id: int) -> QuerySet[Overlap]:
    return Overlap.objects.filter(Q(agent=agent_id) | Q(other=agent_id))


def replace(scope: QuerySet[Overlap], found: Mapping[Pair, CommonPaths]) -> set[int]:
    """Makes `found` the overlaps within `scope`, ends the rest, and tells the agents. A pair may be in either order.

    Returns the ids of the agents whose overlaps have changed.
    """
    now, wanted = timezone.now(), {**found, **{pair.mirrored(): paths for pair, paths in found.items()}}
    ended, began = {}, dict.fromkeys(wanted, now)
    stored = scope.filter(ended_at=None).values_list("pk", "since", "path_count", "paths", *Pair._fields)
    for pk, since, total, some, *key in stored:
        if (pair := Pair._make(key)) not in wanted:
            ended[pk] = pair.agent_id
        elif wanted[pair] == (total, tuple(some)):
            del began[pair]
        else:
            began[pair] = since
    changed = [
        Overlap(**pair._asdict(), since=since, path_count=wanted[pair].total, paths=list(wanted[pair].some))
        for pair, since in began.items()
    ]
    Overlap.objects.bulk_create(
        changed,
        update_conflicts=True,
        unique_fields=["agent", "other", "ref", "repo"],
        update_fields=["since", "ended_at", "path_count", "paths"],
        batch_size=1000,
    )
    untold = []
    if ended:
        over = Overlap.objects.filter(pk__in=Ids(ended))
        over.update(ended_at=now)
        untold = telling.take_back(over)
    if untold := untold + [row.pk for row in changed]:
        telling.tell(Overlap.objects.filter(pk__in=Ids(untold)))
    return {*ended.values(), *(row.agent_id for row in changed)}


def tidy(scope: QuerySet[Overlap]) -> None:
    """Deletes those that ended long ago, and tells what could not be told at the time."""
    scope.filter(ended_at__lt=timezone.now() - REMEMBERED_FOR).delete()
    telling.tell(scope)
