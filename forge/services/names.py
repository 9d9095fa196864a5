"""Names change and ids do not. This keeps rows, refs, subscriptions and grants with a repository that moves."""

import re
from collections.abc import Iterable
from copy import copy
from datetime import datetime

from compass.refs import Ref
from forge.assessment import assess
from forge.models import Grant, Issue, PullRequest, RefName, Repository, Row, Service, Subscription
from forge.observations import ForgeState, IssueState
from forge.services.news import announce, lock_rows


def place(name: str, forge_id: str, observed_at: datetime, *, asked_as: str | None = None) -> Repository:
    """Records what the forge calls a repository or team. `asked_as` is the name that led there."""
    lock_rows()
    repository, created = Repository.objects.get_or_create(
        service=Service.of(name), forge_id=forge_id, defaults={"name": name, "named_at": observed_at}
    )
    if created:
        _evict_namesakes(repository, observed_at)
    elif name != repository.name and observed_at > repository.named_at:
        _rename(repository, name, observed_at)
    if asked_as and asked_as not in (repository.name, *repository.former_names):
        repository.former_names.append(asked_as)
        repository.save(update_fields=["former_names"])
        for row in _rows_of(repository):
            name_row(row)
    if asked_as and asked_as != repository.name:
        _follow_with_subscription_and_grants(repository, asked_as)
    return repository


def place_subscription(subscription: Subscription, name: str, forge_id: str, observed_at: datetime) -> Repository:
    repository = place(name, forge_id, observed_at, asked_as=subscription.repo)
    Subscription.objects.filter(pk=subscription.pk).exclude(repository=repository).update(repository=repository)
    return repository


def name_row(row: Row, former_refs: Iterable[Ref] = ()) -> None:
    """Its present ref leads to it from now on. A former one does unless another row has taken it."""
    target = {"pull_request" if isinstance(row, PullRequest) else "issue": row}
    RefName.objects.update_or_create(ref=row.ref, defaults={"pull_request": None, "issue": None, **target})
    former = [*former_refs, *(Ref(name, row.number) for name in row.repository.former_names)]
    RefName.objects.bulk_create([RefName(ref=str(ref), **target) for ref in former], ignore_conflicts=True)


def bury(row: Row, observed_at: datetime) -> None:
    """The row stays as a tombstone, so that an older observation cannot bring it back. The caller holds the lock."""
    if row.forge_state == ForgeState.DELETED or row.observed_at > observed_at:
        return
    before = copy(row)
    row.forge_state, row.observed_at = ForgeState.DELETED, observed_at
    if isinstance(row, PullRequest):
        row.fingerprint = ""
        assess(row, observed_at)
    elif isinstance(row, Issue):
        row.issue_state = IssueState.ARCHIVED
    row.save()
    announce(row, before)


def _rename(repository: Repository, name: str, observed_at: datetime) -> None:
    old = repository.name
    repository.name, repository.named_at = name, observed_at
    repository.former_names = [each for each in (*repository.former_names, old) if each != name]
    repository.save()
    _evict_namesakes(repository, observed_at)
    if not Repository.objects.filter(name=old).exists():
        _follow_with_subscription_and_grants(repository, old)
    for row in _rows_of(repository):
        before = copy(row)
        row.repo, row.ref = name, str(Ref(name, row.number))
        was, now = (f"/{old}/", f"/{name}/") if "/" in name else (f"/{before.ref}", f"/{row.ref}")
        row.url = re.sub(re.escape(was), now, row.url, count=1, flags=re.IGNORECASE)
        if isinstance(row, PullRequest) and row.head_repo == old:
            row.head_repo = name
        row.save()
        name_row(row)
        if row.is_open:
            announce(row, before)


def _follow_with_subscription_and_grants(repository: Repository, old: str) -> None:
    """Grants follow a rename but not a transfer: the new owner's repositories were never granted."""
    new = repository.name
    if Subscription.objects.filter(repo=new).exists():
        Subscription.objects.filter(repo=old).delete()
    Subscription.objects.filter(repo=old).update(repo=new)
    if old.rpartition("/")[0] == new.rpartition("/")[0]:
        already = Grant.objects.filter(scope=new).values("account")
        Grant.objects.filter(scope=old).exclude(account__in=already).update(scope=new)


def _evict_namesakes(repository: Repository, observed_at: datetime) -> None:
    """Whatever had this name before is deleted or has moved. Its rows return if it is seen again."""
    for other in Repository.objects.filter(name=repository.name).exclude(pk=repository.pk):
        for row in _rows_of(other):
            bury(row, observed_at)


def _rows_of(repository: Repository) -> list[Row]:
    rows: list[Row] = [*PullRequest.objects.filter(repository=repository), *Issue.objects.filter(repository=repository)]
    for row in rows:
        row.repository = repository
    return rows
