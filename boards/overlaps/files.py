"""Takes the paths that agents' worktrees have changed, and finds the agents that have changed the same ones."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from boards.models import ChangedPath, Overlap, ReportedWorktree
from boards.overlaps import pairs, queries, selectors
from boards.overlaps.pairs import Pair
from boards.overlaps.queries import PATHS_KEPT, Change, CommonPaths
from boards.overlaps.schemas import ChangedFiles, FilesTaken
from compass.accounts.models import IN_USE, Account
from compass.accounts.status import announce_refresh
from compass.core.tenancy import lock
from forge import selectors as forge
from forge.models import PullRequest, Subscription
from forge.observations import ForgeState

MOST_REPOSITORIES = 10
"""For each agent. The one that it reported longest ago makes room."""
KEPT_FOR = timedelta(days=14)
"""A worktree that has not been reported since is taken to be abandoned, or no longer shared."""

_LOCK = "changed paths"
"""An overlap's count is moved by each report's difference, so reports take turns. No patch and no hook takes it."""


def record(agent: Account, report: ChangedFiles) -> FilesTaken:
    """Replaces what the agent has changed in one repository."""
    repo, head_sha = _repo_of(report), report.head_sha or ""
    changes = {each.path: Change(each.uncommitted or not each.commits, each.commits) for each in report.files}
    commits = _commits_of(changes)
    lock(_LOCK)
    own = ReportedWorktree.objects.filter(agent=agent)
    # The agent has moved to another folder, or this folder's remotes now give its repository another name.
    _drop(own.filter(Q(repo=repo) ^ Q(digest=report.worktree)))
    worktree = own.filter(repo=repo).first() or ReportedWorktree(agent=agent, repo=repo, digest=report.worktree)
    # A pull request can be merged before its last commit is reported.
    if commits and head_sha != worktree.head_sha and _was_merged(repo, head_sha):
        worktree.merged = list(commits)
    worktree.merged = sorted(commits.intersection(worktree.merged))
    worktree.branch, worktree.head_sha, worktree.reported_at = report.branch, head_sha, timezone.now()
    worktree.save()
    _drop(own.order_by("-reported_at")[MOST_REPOSITORIES:])
    path_count = _update(worktree, _stored(worktree), changes)
    granted = not forge.without_a_grant([agent], [repo])
    return FilesTaken(repo=selectors.repo_name(repo), path_count=path_count, granted=granted)


def forget(agent: Account) -> None:
    """For an agent that has stopped sharing its files, or whose work has gone to another."""
    lock(_LOCK)
    _drop(ReportedWorktree.objects.filter(agent=agent))


def follow_a_merge(pull_request: PullRequest, before: PullRequest | None, **_: object) -> None:
    """Receives `pull_request_observed`. An idle agent fetches nothing, so its git would not learn of the merge."""
    if not (before and before.is_open and _is_in_the_default_branch(pull_request)):
        return
    its_branch = Q(head_sha=pull_request.head_sha)
    if pull_request.head_repo == pull_request.repo:  # Anyone's fork may have a branch of the same name.
        its_branch |= Q(branch=pull_request.head_branch)
    sources = ReportedWorktree.objects.filter(its_branch, repo=pull_request.repo)
    if not sources.exists():
        return
    lock(_LOCK)
    landed = [_stored(source) for source in sources]
    commits = {commit for changes in landed for commit in _commits_of(changes)}
    # The branches that are stacked on it have these commits too.
    rows = ChangedPath.objects.filter(repo=pull_request.repo, path__in={path for each in landed for path in each})
    for worktree in ReportedWorktree.objects.filter(pk__in=rows.filter(commits__overlap=[*commits]).values("worktree")):
        stored = _stored(worktree)
        worktree.merged = sorted({*worktree.merged, *(commits & _commits_of(stored))})
        worktree.save(update_fields=["merged"])
        _update(worktree, stored, stored)


def follow_a_rename(old_name: str, **_: object) -> None:
    """Receives `repository_renamed`. Under the old name, paths would meet no later report and need no grant."""
    repo = forge.present_name(old_name)
    if repo == old_name:
        return
    lock(_LOCK)
    stale = ReportedWorktree.objects.filter(repo=old_name)
    _drop(stale.filter(agent__in=ReportedWorktree.objects.filter(repo=repo).values("agent")))
    for worktree in stale:
        _replace_overlaps(worktree, {})
        worktree.repo = repo
        worktree.save(update_fields=["repo"])
        worktree.paths.update(repo=repo)
        _replace_overlaps(worktree, queries.common_paths(worktree, _stored(worktree)))


def settle_all() -> None:
    """Drops the worktrees that nobody works in any more. An agent that comes back sends its paths again."""
    lock(_LOCK)
    current = Q(agent__in=Account.objects.filter(IN_USE), reported_at__gt=timezone.now() - KEPT_FOR)
    _drop(ReportedWorktree.objects.exclude(current))
    pairs.tidy(Overlap.objects.filter(ref=""))


def _repo_of(report: ChangedFiles) -> str:
    """A fork's worktree counts for the repository that Compass follows, if it has that as a remote too."""
    names = [
        f"{each.host}/{each.repository}".lower()
        if forge.is_namesake(each.repository, each.host)
        else forge.present_name(each.repository.lower())
        for each in report.remotes
    ]
    followed = set(Subscription.objects.filter(repo__in=names).values_list("repo", flat=True))
    return max(names, key=followed.__contains__, default=report.history or "")


def _was_merged(repo: str, head_sha: str) -> bool:
    lately = PullRequest.objects.filter(repo=repo, head_sha=head_sha, updated_at__gt=timezone.now() - KEPT_FOR)
    return any(map(_is_in_the_default_branch, lately))


def _is_in_the_default_branch(row: PullRequest) -> bool:
    """Where Compass has yet to learn the default branch, any will do."""
    return row.forge_state == ForgeState.MERGED and row.repository.default_branch in (row.base_branch, "")


def _commits_of(changes: Mapping[str, Change]) -> set[str]:
    return {commit for change in changes.values() for commit in change.commits}


def _stored(worktree: ReportedWorktree) -> dict[str, Change]:
    return {path: Change(*change) for path, *change in worktree.paths.values_list("path", *Change._fields)}


def _update(worktree: ReportedWorktree, old: Mapping[str, Change], reported: Mapping[str, Change]) -> int:
    """Saves the paths that differ, and looks for overlaps on those alone. Returns how many the worktree now has."""
    merged = set(worktree.merged)
    new = {path: each for path, each in reported.items() if each.uncommitted or each.commits[0] not in merged}
    changed, gone = {path: each for path, each in new.items() if each != old.get(path)}, old.keys() - new.keys()
    if differing := changed.keys() | gone:
        before = queries.common_paths(worktree, differing & old.keys())
        queries.save_paths(worktree, changed, gone)
        after = queries.common_paths(worktree, changed)
        if before != after:
            found = _moved(worktree, differing, before, after)
            if any(len(each.some) < min(each.total, PATHS_KEPT) for each in found.values()):
                found = queries.common_paths(worktree, new)  # Some of the paths that stood for many have gone.
            _replace_overlaps(worktree, found)
    return len(new)


def _moved(
    worktree: ReportedWorktree,
    differing: Collection[str],
    before: Mapping[int, CommonPaths],
    after: Mapping[int, CommonPaths],
) -> dict[int, CommonPaths]:
    """Returns the worktree's overlaps, from those that are stored and what the differing paths gave and now give."""
    rows = Overlap.objects.filter(agent=worktree.agent_id, repo=worktree.repo, ended_at=None)
    columns = rows.values_list("other", "path_count", "paths")
    stored = {other: CommonPaths(total, tuple(some)) for other, total, some in columns}
    found = {}
    for other in stored.keys() | after.keys():
        had, lost, gained = (each.get(other, CommonPaths()) for each in (stored, before, after))
        if total := had.total - lost.total + gained.total:
            some = sorted([*(path for path in had.some if path not in differing), *gained.some])
            found[other] = CommonPaths(total, tuple(some[:PATHS_KEPT]))
    return found


def _drop(worktrees: QuerySet[ReportedWorktree]) -> None:
    for worktree in worktrees:
        _replace_overlaps(worktree, {})
        worktree.delete()


def _replace_overlaps(worktree: ReportedWorktree, found: Mapping[int, CommonPaths]) -> None:
    agent_id, repo = worktree.agent_id, worktree.repo
    wanted = {Pair(agent_id, other, repo=repo): paths for other, paths in found.items()}
    if pairs.replace(pairs.involving(agent_id).filter(repo=repo), wanted):
        announce_refresh(worktree.agent)  # Whoever is shown one of these overlaps sees this agent.
