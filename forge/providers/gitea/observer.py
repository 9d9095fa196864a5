"""Builds the observation of a pull request, which on Gitea takes several requests."""

import hashlib
import re
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from urllib.parse import urljoin

from pydantic import BaseModel

from compass.refs import Ref
from forge.observations import Check, ForgeState, PullRequestObservation
from forge.providers.errors import NotFoundError, RetryableError
from forge.providers.gitea import conflicts, logs, reviews, rules
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import Authored, PullRequest, Repository

_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? ([\w.-]{1,80}/[\w.-]{1,100})?#([1-9][0-9]{0,8})\b",
    re.IGNORECASE | re.ASCII,
)


class _Status(BaseModel):
    context: str
    status: str
    target_url: str

    def check(self, site_url: str) -> Check:
        """Gitea merges over a warning. The links of its own Actions are relative."""
        url = urljoin(site_url, self.target_url) if re.match(r"/\w", self.target_url) else self.target_url
        result = "neutral" if self.status == "warning" else self.status
        return Check(
            name=self.context,
            result=result,
            url=url if re.match("https?://", url) else "",
            check_run_id=logs.check_run_id(self.target_url),
        )


class Observer:
    """Make one for each batch or survey, since it reads a branch's rules only once."""

    def __init__(self, api: GiteaApi, repository: Repository) -> None:
        self.api, self.repository = api, repository
        self._rules_of = cache(partial(rules.read, api, repository))

    def observe(self, pull: PullRequest, observed_at: datetime) -> PullRequestObservation:
        try:
            seen = self._observe(pull, observed_at)
        except NotFoundError as error:  # The pull request itself was there, so it must not be taken for deleted.
            raise RetryableError(f"Part of {self.repository.full_name}#{pull.number} is missing. {error}") from None
        if pull.forge_state != ForgeState.OPEN:
            return replace(seen, fingerprint=closed_fingerprint(pull))
        # A status, a resolved thread and a changed rule all leave `updated_at` alone, so everything goes in.
        return replace(seen, fingerprint=_digest((replace(seen, observed_at=seen.created_at), pull.comments)))

    def with_comments(self, seen: PullRequestObservation, pull: PullRequest) -> PullRequestObservation:
        """Adds the top-level comments. A survey saves that request, since their number is in the fingerprint."""
        found = (
            self.api.unpaged(Authored, f"{self.repository.path}/issues/{pull.number}/comments") if pull.comments else []
        )
        return replace(seen, comments={**(seen.comments or {}), **{each.post_id: each.created_at for each in found}})

    def _observe(self, pull: PullRequest, observed_at: datetime) -> PullRequestObservation:
        path = f"{self.repository.path}/pulls/{pull.number}"
        found = reviews.read(self.api, path)
        threads = reviews.threads(self.api, path, found)
        seen = PullRequestObservation(
            **pull.basics(self.repository, observed_at),
            title=pull.plain_title,
            state=pull.forge_state,
            draft=pull.draft,
            head_sha=pull.head.sha,
            head_branch=pull.head.label,
            head_repo=pull.head.repo.full_name if pull.head.repo else "",
            base_branch=pull.base.label,
            rules_branch=pull.base.label,
            default_branch=self.repository.default_branch,
            mergeable_state="unknown",
            checks=self._checks(pull),
            reviews=tuple(review.observation() for review in reviews.submitted(found)),
            threads=tuple(comments[0].thread() for comments in threads),
            comments={each.post_id: each.created_at for comments in threads for each in comments},
            force_pushed_at=None,  # A review keeps its commit through a force push, so the commit tells enough.
            unmatched_dismissal_at=None,
            closes=self._closes(pull),
            fingerprint="",
        )
        if pull.forge_state != ForgeState.OPEN:
            return seen
        base, merge = self._rules_of(pull.base.label), conflicts.judge(self.repository, pull)
        return replace(
            seen,
            mergeable_state=merge.state,
            checks=base.mark_required(seen.checks),
            reviews_satisfied=base.has_enough_approvals(found),
            obstacle=merge.obstacle or base.obstacle(pull, found),
        )

    def _checks(self, pull: PullRequest) -> tuple[Check, ...]:
        if not pull.head.sha:
            return ()
        statuses = self.api.every(_Status, f"{self.repository.path}/commits/{pull.head.sha}/status", under="statuses")
        return tuple(status.check(self.api.site_url) for status in sorted(statuses, key=lambda each: each.context))

    def _closes(self, pull: PullRequest) -> tuple[Ref, ...]:
        """The API does not list them, so this looks for Gitea's default keywords."""
        found = _CLOSES.findall(f"{pull.title}\n{pull.body}")
        return tuple(dict.fromkeys(Ref(repo.lower() or self.repository.full_name, int(n)) for repo, n in found))


def closed_fingerprint(pull: PullRequest) -> str:
    """Needs no request, as the gate of a closed pull request depends on its state alone."""
    return _digest((pull.html_url, pull.forge_state, pull.updated_at.timestamp(), pull.title, pull.comments))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
