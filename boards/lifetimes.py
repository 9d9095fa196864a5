"""The lifetimes of history, usage and boards, and of the pull requests and issues that those refer to."""

from datetime import datetime, timedelta
from typing import Any, ClassVar

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from asks.models import OPEN as OPEN_ASK
from asks.models import Ask
from boards.models import (
    Board,
    HistoryEntry,
    IndexedTask,
    NamedRef,
    Overrun,
    RemovedTask,
    ReportedTotals,
    Usage,
    WorkedBranch,
)
from boards.usage import budgets
from compass.accounts.models import Account
from compass.core.lifetimes import Lifetime, register
from forge.models import Issue, PullRequest, RefName, Subscription
from forge.models.rows import OPEN
from forge.services.changes import lock_rows
from mirroring.models import Mirror


class _AsLongAsHistory(Lifetime):
    @property
    def kept_for(self) -> timedelta:
        return timedelta(days=settings.HISTORY_DAYS)


@register
class History(_AsLongAsHistory):
    model = HistoryEntry
    since = "at"


@register
class RemovedTasks(_AsLongAsHistory):
    model = RemovedTask
    since = "removed_at"


@register
class UsedTokens(_AsLongAsHistory):
    model = Usage
    since = "at"


@register
class Totals(_AsLongAsHistory):
    model = ReportedTotals
    since = "quarter"


@register
class Overruns(Lifetime):
    model = Overrun
    since = "passed_at"
    kept_for = budgets.REMEMBERED_FOR


@register
class WorkedBranches(Lifetime):
    """They outlast conversations, so an agent that comes back starts a new one, which reports its branch again."""

    model = WorkedBranch
    since = "recorded_at"
    kept_for = timedelta(days=90)

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        its_open = PullRequest.objects.filter(OPEN, head_repo=OuterRef("repo"), head_branch=OuterRef("branch"))
        in_use = Q(agent__retired_at=None, agent__dormant_since=None)
        return in_use | Q(agent__last_seen_at__gte=cutoff) | Q(Exists(its_open))


@register
class BoardsOfRetiredAgents(Lifetime):
    """It goes by accounts, whose row is the lock on a board, in case the agent is being brought back."""

    model = Account
    since = "retired_at"
    batch_size = 20

    @property
    def kept_for(self) -> timedelta:
        return timedelta(days=settings.BOARD_DAYS)

    def old(self, cutoff: datetime) -> QuerySet[Any]:
        return super().old(cutoff).filter(board__isnull=False)

    def end(self, rows: QuerySet[Any]) -> None:
        for model in (IndexedTask, NamedRef, Board):
            model.objects.filter(agent__in=rows).delete()


class _ClosedRows(Lifetime):
    """One that is seen again is stored as at first sight, which tells nobody and writes no history."""

    since = "updated_at"
    among = ~OPEN
    batch_size = 200
    names_as: ClassVar[str]

    @property
    def kept_for(self) -> timedelta:
        """History and reports take titles, former names and what closed what from these rows."""
        return timedelta(days=max(settings.CLOSED_DAYS, settings.HISTORY_DAYS))

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        ref = OuterRef("ref")
        named = (
            Exists(NamedRef.objects.filter(ref=ref))
            | Exists(HistoryEntry.objects.filter(~Q(ref=""), ref=ref))
            | Exists(Ask.objects.filter(OPEN_ASK, ref=ref))
            | Exists(Mirror.objects.filter(ref=ref))
        )
        # To a sweep that has been stuck since before the row was opened, all that happened to it would be news.
        stuck = Subscription.objects.filter(
            service=OuterRef("service"), repo=OuterRef("repo"), cursor__lt=OuterRef("created_at")
        )
        return Q(
            Q(observed_at__gte=cutoff)
            | Exists(Account.objects.filter(pk=OuterRef("owner"), retired_at=None))
            | Exists(RefName.objects.filter(named, **{self.names_as: OuterRef("pk")}))
            | Exists(stuck)
        )

    def lock(self) -> None:
        lock_rows()


@register
class ClosedPullRequests(_ClosedRows):
    model = PullRequest
    names_as = "pull_request"


@register
class ClosedIssues(_ClosedRows):
    model = Issue
    names_as = "issue"
