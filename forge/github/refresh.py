"""Reads issues and pull requests by number, and stores them."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.utils import timezone

from compass.accounts.models import Account
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge import connections, hints, selectors
from forge.clients.failures import ForgeError, NotFoundError, RateLimitedError, RetryableError
from forge.clients.github import GitHub
from forge.clients.github.client import BATCH_SIZE, Reading
from forge.models import BranchRules, Issue, Row, Service
from forge.models.rows import REQUIRED_CHECKS
from forge.observations import ForgeState, IssueObservation, PullRequestObservation, RequiredChecks
from forge.services import names, rows

RECHECK = "recheck"
"""A hint's target: ask once more about conflicts that GitHub had not worked out."""

MOST_FAILED_BATCHES = 2
RULES_LIFE = timedelta(minutes=25)
"""Shorter than the time between two full passes."""
LIFE_OF_NO_RULES = timedelta(hours=6)
"""For the feature branches that stacks are based on, which are many and hardly ever gain a rule."""


def refresh(tenant_id: int, repo: str, numbers: Collection[int], *, recheck: bool = True) -> list[ForgeError]:
    """Runs outside any transaction. Returns the failures of single rows, and raises when GitHub itself fails."""
    reader = _Refresh(tenant_id, connections.github(tenant_id), repo, recheck)
    ordered = sorted(numbers, reverse=True)
    failed_batches = 0
    for start in range(0, len(ordered), BATCH_SIZE):
        try:
            reader.read(ordered[start : start + BATCH_SIZE])
        except RetryableError as error:
            # One enormous pull request can time its batch out, and must not starve the others.
            failed_batches += 1
            if isinstance(error, RateLimitedError) or failed_batches == MOST_FAILED_BATCHES:
                raise
            reader.errors.append(error)
    return reader.errors


def read_one(tenant_id: int, ref: Ref, *, owner: Account | None = None) -> Row:
    """Runs outside any transaction. `owner` is the agent that has just created it."""
    client = connections.github(tenant_id)
    reading = client.read(ref.repo, [ref.number])[ref.number]
    return _Refresh(tenant_id, client, ref.repo, recheck=True).store(reading, owner)


class _Refresh:
    def __init__(self, tenant_id: int, client: GitHub, repo: str, recheck: bool) -> None:
        self.tenant_id, self.client, self.repo, self.recheck = tenant_id, client, repo, recheck
        self.errors: list[ForgeError] = []

    def read(self, numbers: list[int]) -> None:
        asked_at = timezone.now()
        for number, reading in self.client.read(self.repo, numbers).items():
            try:
                if isinstance(reading, NotFoundError):
                    self._account_for(Ref(self.repo, number), asked_at)
                else:
                    self.store(reading)
            except RateLimitedError:
                raise
            except ForgeError as error:
                self.errors.append(error)

    def store(self, reading: Reading, owner: Account | None = None) -> Row:
        if isinstance(reading, ForgeError):
            raise reading
        if isinstance(reading, IssueObservation):
            with tenant_scope(self.tenant_id):
                return rows.store_issue(reading, owner=owner)
        is_open = reading.state == ForgeState.OPEN
        required = self._required_checks(reading) if is_open else RequiredChecks()
        with tenant_scope(self.tenant_id):
            row = rows.store_pull_request(reading, required, owner=owner)
            if self.recheck and is_open and reading.mergeable_state == "unknown":
                hints.leave(Service.GITHUB, row.repo, [RECHECK], urgent=False)
        return row

    def _account_for(self, ref: Ref, asked_at: datetime) -> None:
        """It was deleted, or it is an issue that moved to another repository."""
        with tenant_scope(self.tenant_id):
            row = selectors.rows_by_ref([str(ref)]).get(str(ref))
        if row is None or row.ref != str(ref) or row.forge_state == ForgeState.DELETED:
            return
        moved_to = self.client.trace(ref) if isinstance(row, Issue) else None
        if moved_to == ref:
            raise RetryableError(f"GitHub both has and lacks {ref}.")
        successor = (
            self.store(self.client.read(moved_to.repo, [moved_to.number])[moved_to.number]) if moved_to else None
        )
        with tenant_scope(self.tenant_id):
            rows.mark_gone(row, asked_at, successor=successor)

    def _required_checks(self, seen: PullRequestObservation) -> RequiredChecks:
        with tenant_scope(self.tenant_id):
            repository = names.place(seen.ref.repo, seen.repo_id, seen.observed_at)
            live = BranchRules.objects.filter(repository=repository, expires_at__gt=timezone.now())
            if known := live.filter(branch=seen.rules_branch).first():
                return REQUIRED_CHECKS.validate_python(known.required)
        required = self.client.required_checks(seen.ref.repo, seen.rules_branch)
        matters = required.requirements or repository.default_branch in ("", seen.rules_branch)
        with tenant_scope(self.tenant_id):
            rows.remember_rules(repository, seen.rules_branch, required, RULES_LIFE if matters else LIFE_OF_NO_RULES)
        return required
