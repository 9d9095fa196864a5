"""Stored rows without a forge, made through the real services, so that gates are derived and signals are sent."""

from dataclasses import replace

import factory
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge.models import Subscription
from forge.observations import (
    Check,
    ForgeState,
    IssueObservation,
    MergeRules,
    PullRequestObservation,
    QueueEntry,
    QueueState,
    Review,
    Thread,
    WorkflowState,
)
from forge.schemas import ConnectionChange, NewGrant
from forge.services import access, rows


def review(state="approved", author="ann", commit="head"):
    return Review(id=f"{author} {state}", author=author, state=state, commit=commit, submitted_at=timezone.now())


def thread(resolved=False):
    return Thread(id="thread", path="app.py", resolved=resolved)


class Seen(factory.Factory):
    title = "A change"
    author = "dev"
    state = ForgeState.OPEN
    closed_at = None
    repo_id = factory.LazyAttribute(lambda seen: seen.ref.repo)
    forge_id = node_id = factory.LazyAttribute(lambda seen: f"{seen.repo_id} {seen.ref.number}")
    url = factory.LazyAttribute(lambda seen: f"https://github.com/{seen.ref.repo}/issues/{seen.ref.number}")
    created_at = updated_at = observed_at = factory.LazyFunction(timezone.now)


class SeenPullRequest(Seen):
    draft = False
    url = factory.LazyAttribute(lambda seen: f"https://github.com/{seen.ref.repo}/pull/{seen.ref.number}")
    head_sha = "head"
    head_branch = factory.LazyAttribute(lambda seen: f"change-{seen.ref.number}")
    head_repo = factory.LazyAttribute(lambda seen: seen.ref.repo)
    base_branch = rules_branch = "main"
    mergeable_state = "clean"
    checks = reviews = threads = closes = ()
    force_pushed_at = unmatched_dismissal_at = None
    fingerprint = ""

    class Meta:
        model = PullRequestObservation


class SeenIssue(Seen):
    title = "A problem"

    class Meta:
        model = IssueObservation


def pull_request(tenant, ref="acme/api#7", *, gate="awaiting_review", owner=None, **observed):
    """Stores one, or observes it again. `gate` picks facts that lead there, and `observed` overrides them."""
    facts = {
        "merged": {"state": ForgeState.MERGED},
        "closed": {"state": ForgeState.CLOSED},
        "draft": {"draft": True},
        "conflicts": {"mergeable_state": "dirty"},
        "checks_failed": {"checks": [Check(name="lint", result="failure")]},
        "checks_pending": {"checks": [Check(name="lint", result="queued")]},
        "changes_requested": {"reviews": [review("changes_requested")]},
        "awaiting_review": {},
    }.get(gate, {"reviews": [review()]})
    seen = SeenPullRequest(ref=Ref.from_stored(ref), **facts | observed)
    seen = replace(seen, reviews=tuple(seen.reviews), threads=tuple(seen.threads))
    state = {"queued": QueueState.QUEUED, "queue_failed": QueueState.FAILED, "queue_removed": QueueState.REMOVED}.get(
        gate
    )
    entry = state and QueueEntry(state=state, provider_state=state, changed_at=seen.observed_at, head_sha=seen.head_sha)
    with tenant_scope(tenant.pk):
        row = rows.store_pull_request(seen, MergeRules(), owner=owner)
        rows.set_queue_entry(row.pk, entry, timezone.now())
        row.refresh_from_db()
    return row


def issue(tenant, ref="ENG-12", *, status="Todo", type="unstarted", owner=None, **observed):
    """Stores one, or observes it again. `status` and `type` are for a Linear issue."""
    if "/" not in ref:
        linear = {"workflow_state": WorkflowState(status, type, status), "url": f"https://linear.app/acme/issue/{ref}"}
        finished = type in ("completed", "canceled", "duplicate")
        observed = linear | {"state": ForgeState.CLOSED if finished else ForgeState.OPEN} | observed
    with tenant_scope(tenant.pk):
        return rows.store_issue(SeenIssue(ref=Ref.from_stored(ref), **observed), owner=owner)


def grant(account, scope="acme/*", level="read"):
    with tenant_scope(account.tenant_id):
        return access.grant(account, NewGrant.parse({"scope": scope, "level": level}))


def connect(tenant, service, **fields):
    with tenant_scope(tenant.pk):
        return access.connect(ConnectionChange.parse({"service": service, **fields}))


def subscribe(tenant, repo):
    """Needs no connection, and without one a sweep of it calls nothing."""
    with tenant_scope(tenant.pk):
        return Subscription.objects.get_or_create(repo=repo)[0]
