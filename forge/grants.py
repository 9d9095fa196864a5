"""Who may read or write which repositories and teams. `GrantScope.covers` is the rule, and all else calls it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from django.conf import settings
from django.db.models import BooleanField, Exists, Func, Model, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast

from compass.accounts.models import Account
from compass.core import events, prepared
from forge.models import Grant, Level

M = TypeVar("M", bound=Model)

EVERYTHING = Q(Value(True))


class _WholeOwner(Func):
    """Turns `acme/api` into `acme/*`."""

    template = "(split_part(%(expressions)s, '/', 1) || '/*')"
    output_field = TextField()


@dataclass(frozen=True)
class GrantScope:
    """What one account may reach: its own grants and its owner's. The members are values or SQL expressions."""

    account_id: int | Combinable
    owner_id: int | Combinable | None
    reads_everything: Q | None = None
    """When the account may read every stored row without a grant, as a tenant admin may."""

    @classmethod
    def of(cls, account: Account) -> Self:
        return cls(account.pk, account.owner_id, EVERYTHING if account.is_admin else None)

    def covers(self, service: str | Combinable, repo: Combinable, level: Level = Level.READ) -> Q:
        """Returns the condition that the account has this level on the repository or team. Write includes read."""
        if settings.FORGE_DISABLE_SCOPE_ENFORCEMENT:
            return EVERYTHING
        holders: list[Any] = [self.account_id, self.owner_id]
        held = Grant.objects.filter(account__id__in=holders, service=service, scope__in=[repo, _WholeOwner(repo)])
        if level == Level.WRITE:
            return Q(Exists(held.filter(level=Level.WRITE)))
        return (self.reads_everything or Q()) | Q(Exists(held))

    def allows(self, service: str, repo: str, level: Level = Level.READ) -> bool:
        return bool(_ALLOWS[level](self, service=str(service), repo=repo))


def readable(viewer: Account, rows: QuerySet[M]) -> QuerySet[M]:
    """Keeps those that the viewer may read, of any rows that have `service` and `repo`."""
    return rows.filter(GrantScope.of(viewer).covers(OuterRef("service"), OuterRef("repo")))


class Query:
    """Like `prepared.Query`, for a function that takes a `GrantScope`. Call it with the viewer or their scope."""

    def __init__(self, build: Callable[[GrantScope], QuerySet[Any, Any]]) -> None:
        viewer, owner = prepared.Parameter("viewer"), prepared.Parameter("owner")
        scope = GrantScope(viewer, owner, Q(prepared.Parameter("admin", BooleanField())))
        # `covers` reads the setting while the statement is built, so each of its values has a statement.
        self._by_setting = {disabled: prepared.Query(lambda: build(scope)) for disabled in (False, True)}

    def __call__(self, viewer: Account | GrantScope, **values: object) -> list[Any]:
        return self._query(**self._of(viewer), **values)

    def first(self, count: int, viewer: Account, **values: object) -> list[Any]:
        return self._query.first(count, **self._of(viewer), **values)

    @property
    def _query(self) -> prepared.Query:
        return self._by_setting[settings.FORGE_DISABLE_SCOPE_ENFORCEMENT]

    @staticmethod
    def _of(viewer: Account | GrantScope) -> dict[str, object]:
        scope = viewer if isinstance(viewer, GrantScope) else GrantScope.of(viewer)
        return {"viewer": scope.account_id, "owner": scope.owner_id or 0, "admin": scope.reads_everything is EVERYTHING}


def _allowed(scope: GrantScope, level: Level) -> QuerySet[Account, Any]:
    covered = scope.covers(prepared.Parameter("service"), Cast(prepared.Parameter("repo"), TextField()), level)
    return Account.objects.filter(covered, pk=scope.account_id).values_list("pk")


_ALLOWS = {level: Query(partial(_allowed, level=level)) for level in Level}


@events.audience
def users_who_may_read(subject: str, among: Collection[int]) -> Collection[int]:
    """`subject` is a service and a repository or team, with a space between them."""
    service, _, repo = subject.partition(" ")
    each_user = GrantScope(OuterRef("pk"), None, Q(is_admin=True))
    users = Account.objects.filter(each_user.covers(service, Value(repo)), pk__in=among, owner=None)
    return set(users.values_list("pk", flat=True))
