"""Reads issues and pull requests by number, and stores them."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.utils import timezone

from compass.accounts.models import Account
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge import refreshes, selectors
from forge.models import BranchRules, Issue, Row, Service
from forge.models.rows import MERGE_RULES
from forge.observations import ForgeState, IssueObservation, MergeRules, PullRequestObservation
from forge.providers import registry
from forge.providers.errors import ForgeError, NotFoundError, RateLimitedError, RetryableError
from forge.providers.types import ReadResult
from forge.services import names, rows
from forge.sync import remarks

RECHECK = "recheck"
"""A refresh target: ask once more about conflicts that the forge had not worked out."""

MOST_FAILED_BATCHES = 2
RULES_LIFE = timedelta(minutes=25)
"""Shorter than the time between two full passes."""
LIFE_OF_NO_RULES = timedelta(hours=6)
"""For the feature branches that stacks are based on, which are many and hardly ever gain a rule."""


def refresh(
    tenant_id: int, service: str, repo: str, numbers: Collection[int], *, recheck: bool = True
) -> list[ForgeError]:
    """Runs outside any transaction. Returns the failures of single rows, and raises when the forge itself fails."""
    reader = _Refresh(tenant_id, service, repo, recheck)
    ordered = sorted(numbers, reverse=True)
    failed_batches = 0
    for start in range(0, len(ordered), reader.client.batch_size):
        try:
            reader.read(ordered[start : start + reader.client.batch_size])
        except RetryableError as error:
            # One enormous pull request can time its batch out, and must not starve the others.
            failed_batches += 1
            if isinstance(error, RateLimitedError) or failed_batches == MOST_FAILED_BATCHES:
                raise
            reader.errors.append(error)
    return reader.errors


def read_one(tenant_id: int, service: str, ref: Ref, *, owner: Account | None = None) -> Row:
    """Runs outside any transaction. `owner` is the agent that has just created it."""
    reader = _Refresh(tenant_id, service, ref.repo, recheck=True)
    return reader.store(reader.client.read(ref.repo, [ref.number])[ref.number], owner)


class _Refresh:
    def __init__(self, tenant_id: int, service: str, repo: str, recheck: bool) -> None:
        self.tenant_id, self.service, self.repo, self.recheck = tenant_id, service, repo, recheck
        self.client = registry.code_host(tenant_id, service)
        self.errors: list[ForgeError] = []

    def read(self, numbers: list[int]) -> None:
        asked_at = timezone.now()
        for number, reading in self.client.read(self.repo, numbers).items():
            try:
                if isinstance(reading, NotFoundError):
                    self._record_missing(Ref(self.repo, number), asked_at)
                else:
                    self.store(reading)
            except RateLimitedError:
                raise
            except ForgeError as error:
                self.errors.append(error)

    def store(self, reading: ReadResult, owner: Account | None = None) -> Row:
        if isinstance(reading, ForgeError):
            raise reading
        if isinstance(reading, IssueObservation):
            with tenant_scope(self.tenant_id):
                return rows.store_issue(reading, owner=owner, service=self.service)
        is_open = reading.state == ForgeState.OPEN
        required = self._merge_rules(reading) if is_open else MergeRules()
        said = remarks.read_new(self.tenant_id, self.service, reading)
        with tenant_scope(self.tenant_id):
            row = rows.store_pull_request(reading, required, owner=owner, service=self.service, remarks=said)
            if self.recheck and is_open and reading.mergeable_state == "unknown":
                refreshes.request(self.service, row.repo, [RECHECK], urgent=False)
        return row

    def _record_missing(self, ref: Ref, asked_at: datetime) -> None:
        """Handles a row that the forge no longer has: it was deleted, or is an issue that was transferred."""
        with tenant_scope(self.tenant_id):
            row = selectors.row_on(self.service, ref)
        if row is None or row.ref != str(ref) or row.forge_state == ForgeState.DELETED:
            return
        moved_to = self.client.trace(ref) if isinstance(row, Issue) else None
        if moved_to == ref:
            raise RetryableError(f"{Service(self.service).label} both has and lacks {ref}.")
        successor = (
            self.store(self.client.read(moved_to.repo, [moved_to.number])[moved_to.number]) if moved_to else None
        )
        with tenant_scope(self.tenant_id):
            rows.mark_gone(row, asked_at, successor=successor)

    def _merge_rules(self, seen: PullRequestObservation) -> MergeRules:
        with tenant_scope(self.tenant_id):
            repository = names.record_repository(seen.ref.repo, seen.repo_id, seen.observed_at, service=self.service)
            live = BranchRules.objects.filter(repository=repository, expires_at__gt=timezone.now())
            if known := live.filter(branch=seen.rules_branch).first():
                return MERGE_RULES.validate_python(known.required)
        required = self.client.merge_rules(seen.ref.repo, seen.rules_branch)
        matters = required.requirements or required.protected or repository.default_branch in ("", seen.rules_branch)
        with tenant_scope(self.tenant_id):
            rows.remember_rules(repository, seen.rules_branch, required, RULES_LIFE if matters else LIFE_OF_NO_RULES)
        return required
