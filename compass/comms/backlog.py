"""Cuts a flood of notices down to the newest few, and one that counts the rest."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Coalesce

from compass.accounts.models import Account
from compass.comms.models import Cause, Notice, NoticeKind
from compass.core.prepared import Ids
from compass.core.tenancy import lock

MOST_OF_EACH = 20
"""For each kind and cause, so that a flood of mentions pushes out neither the owner's words nor a failed check."""
KEPT_OF_EACH = 5
PLACES_NAMED = 30

# An agent may be unable to go on without these. Each stands for an ask, a task or a worker, which limits their number.
_ALWAYS_KEPT = Q(
    kind__in=[NoticeKind.ANSWER, NoticeKind.ASK, NoticeKind.HAND_OVER, NoticeKind.WAIT_CLEARED, NoticeKind.WAITED_ON]
) | (Q(kind=NoticeKind.CHILD) & ~Q(key=""))


class _Waiting(NamedTuple):
    id: int
    key: str
    author_id: int | None
    place: str
    """The channel or the ref."""


def fold(agent: Account, waiting: QuerySet[Notice]) -> None:
    """Replaces most of each flood among `waiting` with a count, in the same few statements for any number."""
    lock(f"backlog {agent.pk}")
    place = Coalesce("message__channel__name", "ref", output_field=TextField())
    newest_first = waiting.exclude(_ALWAYS_KEPT | Q(kind=NoticeKind.BACKLOG)).order_by("-pk")
    sorts = defaultdict(list)
    for kind, cause, *row in newest_first.values_list("kind", "cause", "pk", "key", "message__author", place):
        sorts[kind, cause].append(_Waiting(*row))
    if surplus := [each for sort in sorts.values() if len(sort) > MOST_OF_EACH for each in _surplus(sort)]:
        _replace_with_a_count(agent, sorted(surplus, reverse=True))


def _surplus(newest_first: list[_Waiting]) -> list[_Waiting]:
    """Authors take turns, so that one in a loop does not push out the others.

    A notice with a key tells of something that still holds, such as a failed check, so it outranks newer chatter.
    """
    turns: Counter[int | None] = Counter()
    ranks = {}
    for notice in newest_first:
        turns[notice.author_id] += 1
        ranks[notice] = (not notice.key, turns[notice.author_id])
    return sorted(newest_first, key=ranks.__getitem__)[KEPT_OF_EACH:]


def _replace_with_a_count(agent: Account, newest_first: list[_Waiting]) -> None:
    earlier = list(agent.notices.filter(kind=NoticeKind.BACKLOG))
    places = [each.place for each in newest_first] + [place for each in earlier for place in each.text.split("\n")[1:]]
    count = len(newest_first) + sum(each.count for each in earlier)
    agent.notices.filter(pk__in=Ids([each.id for each in newest_first] + [each.pk for each in earlier])).delete()
    advice = "comms_list_messages and compass_boards show what they were about. The latest were in or on:"
    agent.notices.create(
        kind=NoticeKind.BACKLOG,
        cause=Cause.FORGE,
        wakes=False,
        count=count,
        sentence=f"and {count:,} older notice{'s' * (count > 1)} that you are not shown",
        text="\n".join([advice, *list(dict.fromkeys(filter(None, places)))[:PLACES_NAMED]]),
    )
