"""Tells agents of their overlaps: once for each, without waking them, and never in a flood."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Count, QuerySet
from django.utils import timezone

from boards import storage
from boards.models import Overlap
from boards.overlaps import selectors
from boards.schemas import WrittenBoard
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.comms import notices
from compass.comms.models import Notice, NoticeKind
from compass.core.fence import quoted
from compass.core.prepared import Ids

MOST_NOTICES = 3
WITHIN = timedelta(minutes=30)
"""An agent that has had `MOST_NOTICES` in this time hears of further overlaps after it, together."""
AGENTS_NAMED = 3
PATHS_NAMED = 5


def tell(overlaps: QuerySet[Overlap]) -> None:
    """Gives each agent one notice for each ref or repository, about those of these that it has yet to hear of."""
    now = timezone.now()
    lately = Overlap.objects.filter(notified_at__gt=now - WITHIN).values("agent").alias(notices=Count("pk"))
    untold = overlaps.filter(notice_id=None).exclude(agent__in=lately.filter(notices__gte=MOST_NOTICES))
    groups = defaultdict(list)
    for row in selectors.known_to_their_agents(untold).order_by("-path_count", "other"):
        groups[row.agent_id, row.ref, row.repo].append(row)
    if not groups:
        return
    named = {row.other_id for group in groups.values() for row in group[:AGENTS_NAMED]}
    agents = Account.objects.in_bulk(named | {agent_id for agent_id, _, _ in groups})
    boards = {agent_id: stored.parsed() for agent_id, stored in storage.read(named).items()}
    written = [_notice(group, agents, boards) for group in groups.values()]
    notices.queue(written)
    for group, notice in zip(groups.values(), written, strict=True):
        group[0].notified_at = now
        for row in group:
            row.notice_id = notice.pk
    # As an upsert, because `bulk_update` builds a CASE with a branch for each row.
    Overlap.objects.bulk_create(
        [row for group in groups.values() for row in group],
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=["notice_id", "notified_at"],
        batch_size=1000,
    )


def take_back(ended: QuerySet[Overlap]) -> list[int]:
    """Withdraws their undelivered notices. Returns the ids of all the overlaps that those would have told of."""
    withdrawn = notices.withdraw_among(Notice.objects.filter(pk__in=ended.values("notice_id")))
    if not withdrawn:
        return []
    rows = Overlap.objects.filter(agent__in=Ids(set(withdrawn.values())), notice_id__in=Ids(withdrawn))
    ids = list(rows.values_list("pk", flat=True))
    Overlap.objects.filter(pk__in=Ids(ids)).update(notice_id=None, notified_at=None)
    return ids


def in_words(handles: Sequence[str], total: int) -> str:
    """Returns `@a and @b`, or `@a, @b, @c and 7 more`. `handles` need only hold the first few of the `total`."""
    *first, last = [f"@{handle}" for handle in handles[:AGENTS_NAMED]] + (
        [f"{total - AGENTS_NAMED} more"] if total > AGENTS_NAMED else []
    )
    return f"{', '.join(first)} and {last}" if first else last


def _notice(group: Sequence[Overlap], agents: dict[int, Account], boards: dict[int, WrittenBoard]) -> Notice:
    first, named = group[0], group[:AGENTS_NAMED]
    who = in_words([agents[row.other_id].handle for row in named], len(group))
    has = "has" if len(group) == 1 else "have"
    if first.ref:
        sentence = f"{who} also {has} {first.ref} as a primary ref (agree who does what)"
    else:
        where = f" in {repo}" if (repo := selectors.repo_name(first.repo)) else ""
        sentence = f"{who} {has} changed files{where} that you have changed too (expect conflicts)"
    text = "\n".join(_line(row, agents[row.other_id], boards[row.other_id]) for row in named)
    about = {"sentence": sentence, "text": text, "ref": first.ref}
    return Notice(agent=agents[first.agent_id], kind=NoticeKind.OVERLAP, wakes=False, **about)


def _line(row: Overlap, other: Account, board: WrittenBoard) -> str:
    task = selectors.task_in(board, row.ref)
    parts = [f"@{other}" + " (offline)" * (other.presence == Presence.OFFLINE)]
    if task:
        parts.append(f"{task.state} task {quoted(task.title)}")
    if row.paths:
        rest = f" and {row.path_count - PATHS_NAMED} more" if row.path_count > PATHS_NAMED else ""
        parts.append(f"paths {', '.join(map(quoted, row.paths[:PATHS_NAMED]))}{rest}")
    return "; ".join(parts)
