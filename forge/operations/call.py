"""Runs one call of a forge tool: checks grants, writes the audit row, and turns a forge's failure into an API error."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

from django.utils import timezone

from compass.accounts.models import Account
from compass.core import errors
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge import selectors
from forge.grants import GrantScope
from forge.models import Level, Service
from forge.operations.inputs import CallInput
from forge.providers import registry
from forge.providers.base import CodeHost, Tracker
from forge.providers.errors import ForgeError, NotFoundError, PermanentError, RateLimitedError
from forge.providers.types import LARGEST_NUMBER
from forge.services import audit, names

A = TypeVar("A", bound=CallInput)
R = TypeVar("R")


@dataclass(kw_only=True)
class ForgeCall:
    """One call of a forge tool. It runs outside any transaction, and starts with `authorize` or `authorize_repo`."""

    account: Account
    tool: str
    arguments: CallInput
    target: str
    call_id: str | None = None
    idempotency_key: str | None = None
    level: Level = Level.READ
    asked_repo: str = ""
    outcome: str = "ok"
    detail: str = ""
    """For the audit row only."""
    service: Service = field(init=False, repr=False, compare=False)
    """The forge that the target is on, once the call is authorized."""
    _allowed_as_asked: bool = False

    @classmethod
    def perform(
        cls,
        operation: Callable[[Self, A], R],
        account: Account,
        arguments: A,
        *,
        call_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> R:
        """Runs the operation and blocks. Call it outside a transaction, so that a refused call keeps its audit row."""
        call = cls(
            account=account,
            tool=f"forge_{operation.__name__}",
            arguments=arguments,
            target=arguments.target,
            call_id=call_id,
            idempotency_key=idempotency_key,
        )
        with call.scope():
            call.account = Account.objects.select_related("owner").get(pk=account.pk)  # Headers name the owner.
            entry = audit.begin(account, call.tool, call.target)
        try:
            return operation(call, arguments)
        except Exception as exception:
            error = call.failure(exception) if isinstance(exception, ForgeError) else errors.explain(exception)
            call.outcome, call.detail = error.code, call.detail or error.detail
            raise error from None
        finally:
            with call.scope():
                audit.end(entry, target=call.target, outcome=call.outcome, detail=call.detail)

    @cached_property
    def tracker(self) -> Tracker:
        return registry.tracker(self.account.tenant_id, self.service)

    @cached_property
    def code_host(self) -> CodeHost:
        return registry.code_host(self.account.tenant_id, self.service)

    def scope(self) -> AbstractContextManager[None]:
        return tenant_scope(self.account.tenant_id)

    def read_ref(self, text: str, field: str) -> Ref:
        with self.scope():
            return selectors.read_ref(text, field)

    def authorize(self, text: str, level: Level, *, needs_code_host: bool = True) -> Ref:
        """Parses the ref, finds its forge and checks the grant, without calling the forge."""
        ref = self.read_ref(text, "ref")
        self.target = str(ref)
        self._authorize(ref.repo, ref, level, needs_code_host)
        if ref.number > LARGEST_NUMBER:
            raise self.not_found("The number is larger than any that a forge gives out.")
        return ref

    def authorize_repo(
        self, repo: str, level: Level, *, needs_code_host: bool = True, service: Service | None = None
    ) -> None:
        """Like `authorize`, for a repository or team. `service` is for a caller that has the forge's address."""
        self._authorize(repo, None, level, needs_code_host, service)

    def authorize_moved(self, repo: str, repo_id: str = "") -> None:
        """Checks the grant again, on the repository that the forge says the object is in now.

        `repo_id` is given when the name that was asked for led to this repository.
        """
        if repo == self.asked_repo and self._allowed_as_asked:
            return
        with self.scope():
            if repo_id and repo != self.asked_repo:  # Grants follow a rename, which no sweep may have seen yet.
                names.record_repository(repo, repo_id, timezone.now(), asked_as=self.asked_repo, service=self.service)
            self._require({repo})

    def holds(self, level: Level, repo: str) -> bool:
        """Call it in a tenant scope. An admin may read every stored row, but needs a grant to call the forge."""
        return replace(GrantScope.of(self.account), reads_everything=None).allows(self.service, repo, level)

    def not_found(self, cause: str) -> errors.NotFound:
        """Records the cause for the audit row. The caller is told the same whatever it is."""
        self.detail = cause
        return errors.NotFound(
            f"{self.target} was not found. It does not exist, you have no grant on it, or Compass cannot see it."
        )

    def failure(self, error: ForgeError, *, after: str = "") -> errors.CompassError:
        """Returns the API error for a forge's failure. `after` describes the part of the call that succeeded."""
        if isinstance(error, NotFoundError) and not after:
            return self.not_found(str(error))
        words = f"{after} {error}".strip()
        if isinstance(error, RateLimitedError):
            wait = math.ceil((error.retry_at - timezone.now()).total_seconds())
            return errors.ResourceExhausted(words, retry_after=max(wait, 1))
        if isinstance(error, PermanentError):
            return errors.FailedPrecondition(words)
        return errors.Unavailable(f"{words} It is safe to send the same call again.")

    def _authorize(
        self, repo: str, ref: Ref | None, level: Level, needs_code_host: bool, service: Service | None = None
    ) -> None:
        self.asked_repo, self.level = repo, level
        with self.scope():
            self.service = registry.service_of(repo, service)
        if needs_code_host and self.service not in registry.code_hosts():
            hosts = " and ".join(provider.service.label for provider in registry.code_hosts().values())
            raise errors.Unimplemented(
                f"{self.tool} works only on {hosts}, and {self.target} would be on {self.service.label}."
            )
        if level == Level.WRITE and not self.account.is_agent:
            raise errors.PermissionDenied("Only an agent writes to a forge through Compass. Use an agent's token.")
        with self.scope():
            self._allowed_as_asked = self.holds(level, repo)
            if not self._allowed_as_asked:
                self._require({repo, *selectors.present_names(repo, ref, service=self.service)})

    def _require(self, repos: set[str]) -> None:
        if any(self.holds(self.level, repo) for repo in repos):
            return
        if any(self.holds(Level.READ, repo) for repo in repos):
            raise errors.PermissionDenied(f"You may only read {self.target}. Ask your operator for a write grant.")
        raise self.not_found(f"No grant on {' or '.join(sorted(repos))}.")


perform = ForgeCall.perform
