"""Stores each open pull request's place in its stack, so that every reader shows the same one at no cost.

A grant covers a whole repository, so whoever may read one pull request of a stack may read them all.
"""

from copy import copy
from typing import Any

from django.db.models import Q, QuerySet

from compass.core import prepared
from compass.refs import Ref
from forge.models import PullRequest, Repository
from forge.models.rows import OPEN
from forge.services.changes import announce, lock_rows
from forge.stacks import Layer, find_stacks

PLACE_COLUMNS = ("stack_position", "stack_size", "stack_tip_ref")
_LAYER_COLUMNS = ("forge_state", "head_repo", "head_branch", "base_branch", "base_protected")


def restack_around(row: PullRequest, before: PullRequest | None) -> None:
    """Call it after saving a row. It does nothing unless the change could move a pull request in a stack."""
    moved = any(getattr(row, name) != getattr(before, name) for name in _LAYER_COLUMNS) if before else row.is_open
    if moved:
        restack(row.repository)
        row.refresh_from_db(fields=PLACE_COLUMNS)


def set_default_branch(repository: Repository, branch: str) -> None:
    if branch and branch != repository.default_branch:
        repository.default_branch = branch
        repository.save(update_fields=["default_branch"])
        restack(repository)


def restack(repository: Repository) -> None:
    """Writes and announces only the places that changed."""
    lock_rows()
    ids = [pk for (pk,) in _may_be_stacked(repository=repository.pk, default_branch=repository.default_branch)]
    rows = list(PullRequest.objects.filter(pk__in=prepared.Ids(ids))) if ids else []
    places = find_stacks(_layer(row, repository) for row in rows if row.is_open)
    for before in rows:
        row, place = copy(before), places.get(Ref(before.repo, before.number))
        row.stack_position, row.stack_size, row.stack_tip_ref = (
            (place.position, place.size, str(place.tip)) if place else (None, None, None)
        )
        if any(getattr(row, name) != getattr(before, name) for name in PLACE_COLUMNS):
            row.save(update_fields=PLACE_COLUMNS)
            announce(row, before)


@prepared.Query
def _may_be_stacked() -> QuerySet[PullRequest, Any]:
    stored = PullRequest.objects.filter(repository=prepared.Parameter("repository"))
    upper = OPEN & Q(base_protected=False) & ~Q(base_branch=prepared.Parameter("default_branch"))
    lower = OPEN & Q(head_branch__in=stored.filter(upper).values("base_branch"))
    return stored.filter(upper | lower | Q(stack_position__isnull=False)).values_list("pk")


def _layer(row: PullRequest, repository: Repository) -> Layer:
    shared = row.base_protected or row.base_branch == repository.default_branch
    return Layer(Ref(row.repo, row.number), row.head_repo, row.head_branch, row.base_branch, shared)
