"""A branch's protection, and whether a pull request meets it. Gitea gives no verdict short of trying the merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel

from forge.checks import NOT_REPORTED
from forge.observations import Check, MergeRules
from forge.providers.errors import NotFoundError
from forge.providers.gitea import globs
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import File, PullRequest, Repository, null_as_empty
from forge.providers.gitea.reviews import Review


class _Branch(BaseModel):
    """The rules that anyone who can read the repository may see."""

    protected: bool
    required_approvals: int = 0
    enable_status_check: bool = False
    status_check_contexts: Annotated[list[str], null_as_empty] = []
    effective_branch_protection_name: str = ""
    """Given only to the repository's administrators."""


class _Protection(BaseModel):
    """The rules that only the repository's administrators may see."""

    block_on_outdated_branch: bool
    block_on_official_review_requests: bool
    ignore_stale_approvals: bool = False
    require_signed_commits: bool
    protected_file_patterns: str


class _Dependency(BaseModel):
    state: str


@dataclass(frozen=True)
class Rules:
    api: GiteaApi
    repository: Repository
    branch: _Branch
    protection: _Protection | None = None

    @property
    def partly_hidden(self) -> bool:
        return self.branch.protected and self.protection is None

    def merge_rules(self) -> MergeRules:
        """Leaves out the required checks, which are patterns. `mark_required` applies those."""
        return MergeRules(approvals=self.branch.required_approvals, protected=self.branch.protected)

    def mark_required(self, checks: Sequence[Check]) -> tuple[Check, ...]:
        """Also adds a row for each pattern that no check matches yet."""
        if not self.branch.enable_status_check:
            return tuple(checks)
        patterns = self.branch.status_check_contexts or ["*"]
        hits = {each: {check.name for check in checks if globs.matches(each, check.name)} for each in patterns}
        marked = [replace(check, required=any(check.name in names for names in hits.values())) for check in checks]
        silent = ["any check" if pattern == "*" else pattern for pattern, names in hits.items() if not names]
        return (*marked, *(Check(name=name, result=NOT_REPORTED, required=True) for name in silent))

    def has_enough_approvals(self, reviews: Sequence[Review]) -> bool:
        stale_ones_count = self.protection is not None and not self.protection.ignore_stale_approvals
        counted = [review for review in _standing(reviews, "APPROVED") if stale_ones_count or not review.stale]
        return len(counted) >= self.branch.required_approvals

    def obstacle(self, pull: PullRequest, reviews: Sequence[Review]) -> str:
        """Returns why Gitea would, or might, refuse the merge once checks and approvals are in order."""
        if not _standing(reviews, "APPROVED"):  # Until then the gate is elsewhere, so the requests are saved.
            return ""
        base, protection = pull.base.label, self.protection
        asked = ", ".join(review.author or "a team" for review in _standing(reviews, "REQUEST_REVIEW"))
        hidden = f"and Compass cannot read whether the rules of {base} allow that"
        if self.repository.archived:
            return "the repository is archived"
        if pull.merge_base == pull.head.sha:
            return f"{base} already has all of its commits"
        if self._has_open_dependency(pull):
            return "blocked by an open dependency"
        if self.partly_hidden and asked:
            return f"a review by {asked} is outstanding, {hidden}"
        if self.partly_hidden and pull.is_behind:
            return f"it is behind, {hidden}"
        if protection is None:
            return ""
        if protection.block_on_official_review_requests and asked:
            return f"blocked until {asked} has reviewed"
        if protection.block_on_outdated_branch and pull.is_behind:
            return f"must be brought up to date with {base}"
        if self._changes_any(pull, protection.protected_file_patterns):
            return "blocked by a change to a protected file"
        if protection.require_signed_commits and not any(map(self._has_signing_key, ("gpg", "pub"))):
            return f"{base} takes only signed commits, and Gitea has no key to sign the merge"
        return ""

    def _has_open_dependency(self, pull: PullRequest) -> bool:
        tracker = self.repository.internal_tracker
        if not (tracker and tracker.enable_issue_dependencies):
            return False
        found = self.api.every(_Dependency, f"{self.repository.path}/issues/{pull.number}/dependencies")
        return any(dependency.state != "closed" for dependency in found)

    def _changes_any(self, pull: PullRequest, listed: str) -> bool:
        patterns = [pattern for each in listed.lower().split(";") if (pattern := each.strip())]
        files = self.api.every(File, f"{self.repository.path}/pulls/{pull.number}/files") if patterns else ()
        return any(globs.matches(each, file.filename.lower(), separators="./") for file in files for each in patterns)

    def _has_signing_key(self, kind: str) -> bool:
        try:
            return bool(self.api.get(f"{self.repository.path}/signing-key.{kind}").body.strip())
        except NotFoundError:
            return False


def read(api: GiteaApi, repository: Repository, name: str) -> Rules:
    try:
        branch = api.get(f"{repository.path}/branches/{quote(name, safe='')}").read(_Branch)
    except NotFoundError:  # It was deleted a moment ago, and Gitea is about to close or retarget its pull requests.
        branch = _Branch(protected=False)
    if not (rule := branch.effective_branch_protection_name):
        return Rules(api, repository, branch)
    protection = api.get(f"{repository.path}/branch_protections/{quote(rule, safe='')}").read(_Protection)
    return Rules(api, repository, branch, protection)


def _standing(reviews: Sequence[Review], state: str) -> list[Review]:
    return [review for review in reviews if review.state == state and review.official and not review.dismissed]
