"""What GitHub and Linear would have said. No real forge is ever called."""

from typing import Any

from django.utils import timezone

from compass.accounts.models import Account
from compass.refs import Ref
from forge import observations as seen
from forge.observations import Check, ForgeState, QueueEntry, QueueState, Review
from forge.services import rows

_HEAD, _EARLIER = "4f2c9e1b7a" * 4, "9d03b6c5e8" * 4
_QUEUE = {"queued": QueueState.TESTING, "queue_failed": QueueState.FAILED, "queue_removed": QueueState.REMOVED}
_CHECKS = {"checks_failed": "failure", "checks_pending": "in_progress", "draft": "in_progress"}
_STATUS_TYPES = {"Backlog": "backlog", "Todo": "unstarted", "Done": "completed"}


def pull_request(ref: Ref, title: str, gate: str, owner: Account, base: str = "main") -> str:
    """Stores facts that lead to that gate, and returns the head branch."""
    now, branch = timezone.now(), f"{owner}/{ref.number}"
    verdict = "changes_requested" if gate == "changes_requested" else "approved"
    reviewed = gate in ("changes_requested", "stale_approval", "awaiting_enqueue", "merged", *_QUEUE)
    commit = _EARLIER if gate == "stale_approval" else _HEAD
    observation = seen.PullRequestObservation(
        **_basics(ref, title, ForgeState(gate) if gate in ("merged", "closed") else ForgeState.OPEN),
        url=f"https://github.example/{ref.repo}/pull/{ref.number}",
        draft=gate == "draft",
        head_sha=_HEAD,
        head_branch=branch,
        head_repo=ref.repo,
        base_branch=base,
        rules_branch="main",
        mergeable_state="dirty" if gate == "conflicts" else "clean",
        checks=(Check(name="lint", result=_CHECKS.get(gate, "success"), check_run_id=1),),
        reviews=(Review(id="1", author="reviewer", state=verdict, commit=commit, submitted_at=now),) * reviewed,
        threads=(),
        force_pushed_at=None,
        unmatched_dismissal_at=None,
        closes=(),
        fingerprint="",
    )
    row = rows.store_pull_request(observation, seen.MergeRules(), owner=owner)
    state = _QUEUE.get(gate)
    entry = QueueEntry(state=state, provider_state=state, changed_at=now, head_sha=_HEAD) if state else None
    rows.set_queue_entry(row.pk, entry, now)
    return branch


def issue(ref: Ref, title: str, status: str) -> None:
    rows.store_issue(
        seen.IssueObservation(
            **_basics(ref, title, ForgeState.CLOSED if status == "Done" else ForgeState.OPEN),
            url=f"https://linear.example/acme/issue/{ref}",
            workflow_state=seen.WorkflowState(status, _STATUS_TYPES.get(status, "started"), status),
        )
    )


def _basics(ref: Ref, title: str, state: ForgeState) -> dict[str, Any]:
    now = timezone.now()
    ids = {"forge_id": str(ref), "node_id": str(ref), "repo_id": ref.repo}
    times = {"created_at": now, "updated_at": now, "observed_at": now}
    closed_at = None if state == ForgeState.OPEN else now
    return {
        "ref": ref,
        "title": title,
        "author": "compass[bot]",
        "state": state,
        "closed_at": closed_at,
        **ids,
        **times,
    }
