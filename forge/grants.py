"""Who may read or write where. The rule appears three times, side by side: for Python, the ORM and hand-written SQL."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeVar

from django.conf import settings
from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.lookups import In

from compass.accounts.models import Account
from compass.core import events
from forge.models import Grant, Level, Row

R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class Reach:
    """The grants that one account holds: its own and its owner's."""

    grants: frozenset[tuple[str, str]]
    reads_everything: bool

    def allows(self, repo: str, level: Level = Level.READ) -> bool:
        if settings.FORGE_DISABLE_SCOPE_ENFORCEMENT or (self.reads_everything and level == Level.READ):
            return True
        return any((scope, held) in self.grants for scope in scopes_over(repo) for held in (level, Level.WRITE))


def scopes_over(repo: str) -> list[str]:
    owner, slash, _ = repo.partition("/")
    return [repo, f"{owner}/*"] if slash else [repo]


def reach(account: Account) -> Reach:
    return reach_of([account])[account.pk]


def reach_of(accounts: Iterable[Account]) -> dict[int, Reach]:
    """By account id, in one query."""
    holders = {account: (account.pk, account.owner_id) for account in accounts}
    held: dict[int | None, set[tuple[str, str]]] = {each: set() for pair in holders.values() for each in pair}
    for holder, scope, level in Grant.objects.filter(account__in=held).values_list("account_id", "scope", "level"):
        held[holder].add((scope, level))
    return {
        account.pk: Reach(frozenset(held[own] | held[owner]), account.is_admin)
        for account, (own, owner) in holders.items()
    }


def readable(viewer: Account, rows: QuerySet[R]) -> QuerySet[R]:
    if settings.FORGE_DISABLE_SCOPE_ENFORCEMENT or viewer.is_admin:
        return rows
    scopes = Grant.objects.filter(account__in=[viewer.pk, viewer.owner_id]).values("scope")
    whole_owner = Func(F("repo"), Value("/.*"), Value("/*"), function="regexp_replace", output_field=TextField())
    return rows.filter(Q(repo__in=scopes) | Q(In(whole_owner, scopes)))


def may_read_sql(account: str, repo: str) -> str:
    """A condition, given the alias of an `accounts_account` row and an expression for the repository or team."""
    if settings.FORGE_DISABLE_SCOPE_ENFORCEMENT:
        return "true"
    return f"""({account}.is_admin OR EXISTS (
        SELECT FROM forge_grant held
        WHERE held.account_id IN ({account}.id, {account}.owner_id)
          AND held.scope IN ({repo}, regexp_replace({repo}, '/.*', '/*'))
    ))"""


@events.audience
def users_who_may_read(repo: str, among: Collection[int]) -> Collection[int]:
    users = Account.objects.filter(pk__in=among, owner=None)
    return {user_id for user_id, held in reach_of(users).items() if held.allows(repo)}
