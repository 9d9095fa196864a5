"""Cuts a long queue of notices down to the newest few of each sort, and one that counts the rest."""

from django.db.models import BooleanField, ExpressionWrapper, Max, Q, QuerySet, TextField, Window
from django.db.models.functions import Coalesce, RowNumber

from compass.accounts.models import Account
from compass.comms.models import Cause, Notice, NoticeKind
from compass.core.tenancy import lock

KEPT_OF_EACH = 5
"""For each kind and cause, so that a flood of mentions pushes out neither the owner's words nor a failed check."""
ALWAYS_KEPT = (NoticeKind.ANSWER, NoticeKind.ASK, NoticeKind.HAND_OVER, NoticeKind.WAIT_CLEARED)
"""An agent may be unable to go on without these, and each stands for an ask or a task, which limits their number."""
PLACES_NAMED = 30


def fold(agent: Account, waiting: QuerySet[Notice]) -> None:
    """Replaces the older notices among `waiting` with a count, in the same few statements for any number."""
    lock(f"backlog {agent.pk}")
    # One with a key tells of something that still holds, such as a failed check, so it outranks newer chatter.
    ranked = waiting.exclude(kind__in=[*ALWAYS_KEPT, NoticeKind.BACKLOG]).alias(
        rank=Window(
            RowNumber(), partition_by=["kind", "cause"], order_by=[ExpressionWrapper(Q(key=""), BooleanField()), "-pk"]
        )
    )
    older = list(ranked.filter(rank__gt=KEPT_OF_EACH).values_list("pk", flat=True))
    if not older:
        return
    earlier = list(agent.notices.filter(kind=NoticeKind.BACKLOG))
    folded = agent.notices.filter(pk__in=older)
    by_place = folded.values_list(Coalesce("message__channel__name", "ref", output_field=TextField()))
    newest_first = by_place.annotate(newest=Max("pk")).order_by("-newest")[:PLACES_NAMED]
    places = [*(row[0] for row in newest_first), *(place for each in earlier for place in each.text.split("\n")[1:])]
    count = len(older) + sum(each.count for each in earlier)
    agent.notices.filter(pk__in=[*older, *(each.pk for each in earlier)]).delete()
    advice = "comms_list_messages and compass_boards show what they were about. The latest were in or on:"
    agent.notices.create(
        kind=NoticeKind.BACKLOG,
        cause=Cause.FORGE,
        wakes=False,
        count=count,
        sentence=f"and {count:,} older notice{'s' * (count > 1)} that you are not shown",
        text="\n".join([advice, *list(dict.fromkeys(filter(None, places)))[:PLACES_NAMED]]),
    )
