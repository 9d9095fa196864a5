"""Receives the forge's signals: refreshes the boards that show a pull request or issue, and notifies their agents."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from boards import clearing, forge_notices
from boards.models import NamedRef, WorkedBranch
from boards.refs import queries
from compass.accounts.models import Account
from compass.accounts.status import announce_refresh
from forge.events import Event, ending
from forge.models import Issue, PullRequest, Row
from forge.selectors import former_names
from forge.sweeps import name_source
from forge.sync.remarks import follower_source


def on_pull_request(pull_request: PullRequest, before: PullRequest | None, changed: bool, **_: object) -> None:
    if _follow_rename(pull_request, before) or changed:
        for agent in _agents_of(pull_request, was_open=before is not None and before.is_open):
            announce_refresh(agent)


def on_issue(issue: Issue, before: Issue | None, changed: bool, **_: object) -> None:
    if changed:
        for agent in _agents_of(issue, was_open=before is not None and before.is_open):
            announce_refresh(agent)


def on_events(row: PullRequest | Issue, before: Row, events: Sequence[Event], **_: object) -> None:
    agents = list(_agents_of(row, was_open=True)) if events else []
    forge_notices.tell(row, before, events, agents)
    if agents and ending(row) != ending(before):
        clearing.after_a_change_to(set(row.names.values_list("ref", flat=True)), agents)


@follower_source
def is_followed(pull_request: PullRequest) -> bool:
    return _agents_of(pull_request, was_open=True).exists()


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


def _agents_of(row: Row, *, was_open: bool) -> QuerySet[Account]:
    agent_ids = queries.agents_by_row(type(row), [row.pk], was_open=was_open).get(row.pk, [])
    return Account.objects.filter(pk__in=agent_ids, retired_at=None).order_by("pk")
