"""What every call goes through: the grant check, the audit row, and the wording of a forge's failure."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from django.utils import timezone

from compass.accounts.models import Account
from compass.core import errors
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge import connections, grants, selectors
from forge.calls.inputs import Aimed
from forge.clients.failures import ForgeError, NotFoundError, PermanentError, RateLimitedError
from forge.clients.github import GitHub
from forge.clients.github.shapes import LARGEST_NUMBER
from forge.clients.linear import Linear
from forge.models import Level
from forge.services import audit, names

A = TypeVar("A", bound=Aimed)
R = TypeVar("R")


@dataclass(kw_only=True)
class Visit:
    """One call. It runs outside any transaction, and starts with `enter` or `enter_repo`."""

    account: Account
    tool: str
    arguments: Aimed
    target: str
    call_id: str | None = None
    idempotency_key: str | None = None
    level: Level = Level.READ
    asked_repo: str = ""
    outcome: str = "ok"
    detail: str = ""
    """For the audit row only."""
    _allowed_as_asked: bool = False

    @cached_property
    def github(self) -> GitHub:
        return connections.github(self.account.tenant_id)

    @cached_property
    def linear(self) -> Linear:
        return connections.linear(self.account.tenant_id)

    def scope(self) -> AbstractContextManager[None]:
        return tenant_scope(self.account.tenant_id)

    def read_ref(self, text: str, field: str) -> Ref:
        with self.scope():
            return selectors.read_ref(text, field)

    def enter(self, text: str, level: Level, *, linear: bool = False) -> Ref:
        """Reads the ref and checks the grant. `linear` says whether the tool works there."""
        ref = self.read_ref(text, "ref")
        self.target = str(ref)
        self._enter(ref.repo, ref, level, linear)
        if ref.number > LARGEST_NUMBER:
            raise self.not_found("The number is larger than any that a forge gives out.")
        return ref

    def enter_repo(self, repo: str, level: Level, *, linear: bool = False) -> None:
        self._enter(repo, None, level, linear)

    def arrive(self, repo: str, repo_id: str = "") -> None:
        """Checks the grant again where the forge says that the object is.

        `repo_id` is given when the name that was asked for led to this repository.
        """
        if repo == self.asked_repo and self._allowed_as_asked:
            return
        with self.scope():
            if repo_id and repo != self.asked_repo:  # Grants follow a rename, which no sweep may have seen yet.
                names.place(repo, repo_id, timezone.now(), asked_as=self.asked_repo)
            self._require({repo})

    def holds(self, level: Level, repo: str) -> bool:
        """In a tenant scope. An admin's sight of every stored row is no grant on the forge."""
        reach = grants.reach(self.account)
        return replace(reach, reads_everything=False).allows(repo, level)

    def not_found(self, cause: str) -> errors.NotFound:
        """The caller gets the same words whatever the cause."""
        self.detail = cause
        return errors.NotFound(
            f"{self.target} was not found. It does not exist, you have no grant on it, or Compass cannot see it."
        )

    def failure(self, error: ForgeError, *, after: str = "") -> errors.CompassError:
        """`after` tells of the part of the call that succeeded."""
        if isinstance(error, NotFoundError) and not after:
            return self.not_found(str(error))
        words = f"{after} {error}".strip()
        if isinstance(error, RateLimitedError):
            wait = math.ceil((error.retry_at - timezone.now()).total_seconds())
            return errors.ResourceExhausted(words, retry_after=max(wait, 1))
        if isinstance(error, PermanentError):
            return errors.FailedPrecondition(words)
        return errors.Unavailable(f"{words} It is safe to send the same call again.")

    def _enter(self, repo: str, ref: Ref | None, level: Level, linear: bool) -> None:
        self.asked_repo, self.level = repo, level
        if "/" not in repo and not linear:
            raise errors.Unimplemented(f"{self.tool} works only on GitHub, and {self.target} would be on Linear.")
        if level == Level.WRITE and not self.account.is_agent:
            raise errors.PermissionDenied("Only an agent writes to a forge through Compass. Use an agent's token.")
        with self.scope():
            self._allowed_as_asked = self.holds(level, repo)
            if not self._allowed_as_asked:
                self._require({repo, *selectors.present_names(repo, ref)})

    def _require(self, repos: set[str]) -> None:
        if any(self.holds(self.level, repo) for repo in repos):
            return
        if any(self.holds(Level.READ, repo) for repo in repos):
            raise errors.PermissionDenied(f"You may only read {self.target}. Ask your operator for a write grant.")
        raise self.not_found(f"No grant on {' or '.join(sorted(repos))}.")


def perform(
    operation: Callable[[Visit, A], R],
    account: Account,
    arguments: A,
    *,
    call_id: str | None = None,
    idempotency_key: str | None = None,
) -> R:
    """Blocks, outside any transaction, so that a refused call keeps its audit row."""
    visit = Visit(
        account=account,
        tool=f"forge_{operation.__name__}",
        arguments=arguments,
        target=arguments.target,
        call_id=call_id,
        idempotency_key=idempotency_key,
    )
    with visit.scope():
        visit.account = Account.objects.select_related("owner").get(pk=account.pk)  # Headers name the owner.
        entry = audit.begin(account, visit.tool, visit.target)
    try:
        return operation(visit, arguments)
    except Exception as exception:
        error = visit.failure(exception) if isinstance(exception, ForgeError) else errors.explain(exception)
        visit.outcome, visit.detail = error.code, visit.detail or error.detail
        raise error from None
    finally:
        with visit.scope():
            audit.end(entry, target=visit.target, outcome=visit.outcome, detail=visit.detail)
