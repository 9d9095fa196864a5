"""Receives the forge's signals: refreshes the boards that show a pull request or issue, and notifies their agents."""

from collections.abc import Collection

from django.db.models import QuerySet

from boards import queries
from boards.models import NamedRef, WorkedBranch
from compass.accounts.models import Account
from compass.accounts.status import announce_refresh
from compass.comms import notices
from forge.gates import Gate
from forge.models import Issue, PullRequest, Row
from forge.selectors import former_names
from forge.sweeps import name_source

REPORTED_GATES = {
    *(Gate.CHECKS_FAILED, Gate.CHANGES_REQUESTED, Gate.CONFLICTS, Gate.QUEUE_FAILED, Gate.QUEUE_REMOVED, Gate.MERGED)
}


def on_pull_request(pull_request: PullRequest, before: PullRequest | None, changed: bool, **_: object) -> None:
    if _follow_rename(pull_request, before) or changed:
        # A pull request that is already closed when first stored, perhaps long ago, is worth no notice.
        is_new = _gate_to_report(before) != pull_request.gate if before else pull_request.is_open
        for agent in _agents_of(pull_request, before):
            announce_refresh(agent)
            if is_new and _gate_to_report(pull_request):
                notices.queue_pull_request(agent, pull_request.ref, pull_request.gate, pull_request.gate_reason)


def on_issue(issue: Issue, before: Issue | None, changed: bool, **_: object) -> None:
    if changed:
        for agent in _agents_of(issue, before):
            announce_refresh(agent)


@name_source
def named_on_boards(refs: Collection[str]) -> Collection[str]:
    """Returns those of `refs` that a board names. The sweeps keep them fresh even outside the subscriptions."""
    return set(NamedRef.objects.filter(ref__in=refs, agent__retired_at=None).values_list("ref", flat=True))


def _follow_rename(pull_request: PullRequest, before: PullRequest | None) -> bool:
    """Moves records of the head branch to its repository's present name. Returns whether there were any."""
    repo = pull_request.head_repo
    if not repo:
        return False
    # Compass may know a fork only from its pull requests, so their last head repository counts as a former name.
    old_names = (former_names(pull_request.service, repo) | {before.head_repo if before else repo}) - {repo}
    of_this_branch = WorkedBranch.objects.filter(branch=pull_request.head_branch)
    stale = list(of_this_branch.filter(repo__in=old_names))
    for worked in stale:
        if of_this_branch.filter(agent=worked.agent_id, repo=repo).exists():
            worked.delete()
        else:
            of_this_branch.filter(pk=worked.pk).update(repo=repo)
    return bool(stale)


def _gate_to_report(pull_request: PullRequest) -> str | None:
    """Returns its gate, if agents get a notice of that. They get none of a queue failure that may yet recover."""
    recovering = pull_request.gate == Gate.QUEUE_FAILED and (entry := pull_request.entry) and entry.may_recover
    return pull_request.gate if pull_request.gate in REPORTED_GATES and not recovering else None


def _agents_of(row: Row, before: Row | None) -> QuerySet[Account]:
    agent_ids = queries.agents_by_row(type(row), [row.pk], was_open=before is not None and before.is_open).get(
        row.pk, []
    )
    return Account.objects.filter(pk__in=agent_ids, retired_at=None).order_by("pk")
