"""Follows a renamed or transferred repository, by its id, in everything here that stores its name."""

import re
from collections.abc import Iterable
from copy import copy
from datetime import datetime

from django.db.models import Q

from compass.refs import Ref, is_repository
from forge.assessment import assess
from forge.models import Grant, Intent, Issue, PullRequest, RefName, Repository, Row, Subscription
from forge.observations import ForgeState, IssueState
from forge.providers import registry
from forge.services import stacks
from forge.services.changes import announce, lock_rows
from forge.signals import repository_renamed


def record_repository(
    name: str, forge_id: str, observed_at: datetime, *, asked_as: str | None = None, service: str | None = None
) -> Repository:
    """Records what the forge calls a repository or team. `asked_as` is a name that the forge redirected to it."""
    lock_rows()
    repository, created = Repository.objects.get_or_create(
        service=service or registry.service_of(name),
        forge_id=forge_id,
        defaults={"name": name, "named_at": observed_at},
    )
    if created:
        _delete_rows_of_namesakes(repository, observed_at)
    elif name != repository.name and observed_at > repository.named_at:
        _rename(repository, name, observed_at)
    if asked_as and asked_as not in (repository.name, *repository.former_names):
        repository.former_names.append(asked_as)
        repository.save(update_fields=["former_names"])
        for row in _rows_of(repository):
            record_refs(row)
    if asked_as and asked_as != repository.name:
        _move_what_names_it(repository, asked_as)
    return repository


def link_subscription(subscription: Subscription, name: str, forge_id: str, observed_at: datetime) -> Repository:
    """Records the repository that the forge gave for the subscription's name, and links the two."""
    repository = record_repository(
        name, forge_id, observed_at, asked_as=subscription.repo, service=subscription.service
    )
    Subscription.objects.filter(pk=subscription.pk).exclude(repository=repository).update(repository=repository)
    return repository


def assign_name(name: str, service: str) -> None:
    """Makes refs with this name lead only to rows on the forge where it has just been subscribed."""
    elsewhere = Repository.objects.filter(Q(name=name) | Q(former_names__contains=[name])).exclude(service=service)
    for other in elsewhere:
        its_rows = Q(pull_request__repository=other) | Q(issue__repository=other)
        RefName.objects.filter(its_rows, ref__startswith=f"{name}#").delete()
        other.former_names = [each for each in other.former_names if each != name]
        other.save(update_fields=["former_names"])
    if elsewhere:
        for repository in Repository.objects.filter(service=service, name=name):
            for row in _rows_of(repository):
                record_refs(row)


def record_refs(row: Row, former_refs: Iterable[Ref] = ()) -> None:
    """Points the row's present ref at it, unless that name is on another forge, and any former ref that is free."""
    target = {"pull_request" if isinstance(row, PullRequest) else "issue": row}
    if not Subscription.objects.filter(repo=row.repo).exclude(service=row.service).exists():
        RefName.objects.update_or_create(ref=row.ref, defaults={"pull_request": None, "issue": None, **target})
    former = [*former_refs, *(Ref(name, row.number) for name in row.repository.former_names)]
    RefName.objects.bulk_create([RefName(ref=str(ref), **target) for ref in former], ignore_conflicts=True)


def mark_deleted(row: Row, observed_at: datetime) -> None:
    """Keeps the row as a tombstone, so that an older observation cannot bring it back. The caller holds `lock_rows`."""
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
    if isinstance(row, PullRequest):
        stacks.restack(row.repository)


def _rename(repository: Repository, name: str, observed_at: datetime) -> None:
    old = repository.name
    repository.name, repository.named_at = name, observed_at
    repository.former_names = [each for each in (*repository.former_names, old) if each != name]
    repository.save()
    _delete_rows_of_namesakes(repository, observed_at)
    if not Repository.objects.filter(service=repository.service, name=old).exists():
        _move_what_names_it(repository, old)
    for row in _rows_of(repository):
        before = copy(row)
        row.repo, row.ref = name, str(Ref(name, row.number))
        was, now = (f"/{old}/", f"/{name}/") if is_repository(name) else (f"/{before.ref}", f"/{row.ref}")
        row.url = re.sub(re.escape(was), now, row.url, count=1, flags=re.IGNORECASE)
        if isinstance(row, PullRequest):
            row.head_repo = name if row.head_repo == old else row.head_repo
            row.closes = [re.sub(f"^{re.escape(old)}#", f"{name}#", ref) for ref in row.closes]
        row.save()
        record_refs(row)
        if row.is_open:
            announce(row, before)
    stacks.restack(repository)


def _move_what_names_it(repository: Repository, old: str) -> None:
    """Grants follow a rename but not a transfer: the new owner's repositories were never granted."""
    service, new = repository.service, repository.name
    subscription = Subscription.objects.filter(service=service, repo=old)
    if (taken := Subscription.objects.filter(repo=new).first()) is None:
        subscription.update(repo=new)
        assign_name(new, service)
    elif taken.service == service:  # Otherwise it keeps its old name, which the forge redirects.
        subscription.delete()
    if old.rpartition("/")[0] == new.rpartition("/")[0]:
        grants = Grant.objects.filter(service=service)
        grants.filter(scope=old).exclude(account__in=grants.filter(scope=new).values("account")).update(scope=new)
    Intent.objects.filter(service=service, repo=old, finished_at=None).update(repo=new)
    from_this_fork = PullRequest.objects.filter(service=service, head_repo=old).exclude(repository=repository)
    for before in from_this_fork:
        row = copy(before)
        row.head_repo = new
        row.save(update_fields=["head_repo"])
        if row.is_open:
            announce(row, before)
    repository_renamed.send(Repository, repository=repository, old_name=old)


def _delete_rows_of_namesakes(repository: Repository, observed_at: datetime) -> None:
    """A repository that had this name before was deleted or has moved. Its rows return if it is seen again."""
    for other in Repository.objects.filter(service=repository.service, name=repository.name).exclude(pk=repository.pk):
        for row in _rows_of(other):
            mark_deleted(row, observed_at)


def _rows_of(repository: Repository) -> list[Row]:
    rows: list[Row] = [*PullRequest.objects.filter(repository=repository), *Issue.objects.filter(repository=repository)]
    for row in rows:
        row.repository = repository
    return rows
