"""Groups finished tasks and merged pull requests by the issue that they were for."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from boards.history.schemas import TASK_KINDS, EntryKind
from boards.models import HistoryEntry, Usage
from boards.report.schemas import IssueFigures, MergedPullRequest
from boards.report.tally import Tally
from boards.usage import selectors as usage
from compass.accounts.models import Account
from compass.core.periods import Period
from compass.refs import Ref
from forge import grants
from forge import selectors as forge
from forge.models import Issue

Key = str | UUID | None
"""An issue's ref, or else a pull request's, or else a task's id."""


class Result(NamedTuple):
    """The columns of an entry for a finished task or a merge."""

    at: datetime
    pk: int
    kind: str
    agent_id: int
    title: str
    ref: str
    task_id: UUID | None
    task_ref: str
    task_started_at: datetime | None

    @property
    def is_merge(self) -> bool:
        return self.kind == EntryKind.PULL_REQUEST_MERGED


def latest_results(entries: QuerySet[HistoryEntry], limit: int) -> list[Result]:
    """Returns them newest first, with only the last time that a task was finished."""
    found: list[Result] = []
    for kind in (EntryKind.TASK_DONE, EntryKind.PULL_REQUEST_MERGED):  # The index gives each kind in order, not both.
        found += map(
            Result._make, entries.filter(kind=kind).order_by("-at", "-pk").values_list(*Result._fields)[:limit]
        )
    latest: dict[object, Result] = {}
    for result in sorted(found, reverse=True)[:limit]:
        latest.setdefault(result.pk if result.is_merge else result.task_id, result)
    return list(latest.values())


def by_issue(
    viewer: Account,
    results: Sequence[Result],
    handles: Mapping[int, str],
    entries: QuerySet[HistoryEntry],
    period: Period,
) -> list[IssueFigures]:
    """`entries` are all that the viewer may read of these agents, at any time."""
    results = _with_later_tasks(results, entries)
    known = grants.readable(viewer, Issue.objects.filter(names__ref__in={each.task_ref for each in results}))
    names = {name: (ref, title) for name, ref, title in known.values_list("names__ref", "ref", "title")}
    groups = _grouped(results, {name: ref for name, (ref, _) in names.items()})
    titles: dict[Key, str] = dict(names.values())
    grammar, tasks = forge.grammar(), _tasks(groups, entries)
    used = Usage.objects.filter(period.holds("at"), task_id__in=tasks, agent__in=handles)
    tallies = {key: _tally(group) for key, group in groups.items()}
    for sums in usage.sums_by(used, "task_id"):
        tallies[tasks[sums["task_id"]]].usage.append(sums)

    def url(ref: str) -> str | None:
        return grammar.url(Ref.from_stored(ref))

    rows = [
        IssueFigures(
            ref=key if isinstance(key, str) else None,
            url=url(key) if isinstance(key, str) else None,
            task_id=next((each.task_id for each in group if each.task_id), None),
            title=titles.get(key) or next((each.title for each in group if not each.is_merge), group[0].title),
            agents=list(dict.fromkeys(handles[each.agent_id] for each in group)),
            pull_requests=[
                MergedPullRequest(ref=each.ref, title=each.title, url=url(each.ref))
                for each in reversed(group)
                if each.is_merge
            ],
            last_at=group[0].at,
            **tallies[key].results(),
        )
        for key, group in groups.items()
    ]
    return sorted(rows, key=lambda row: (not row.merged, row.ref is None, row.task_id is None))


def _with_later_tasks(results: Sequence[Result], entries: QuerySet[HistoryEntry]) -> list[Result]:
    """An agent may name its pull request in a task only after the merge, as it marks the task done."""
    alone = {each.ref for each in results if each.is_merge and not each.task_id}
    naming = entries.filter(ref__in=alone, kind__in=TASK_KINDS).exclude(ref="").order_by("-at")
    rows = naming.values_list("agent", "ref", "task_id", "task_ref")
    tasks = {(agent_id, ref): (task_id, task_ref) for agent_id, ref, task_id, task_ref in rows}

    def with_its_task(result: Result) -> Result:
        if result.task_id or (result.agent_id, result.ref) not in tasks:
            return result
        task_id, task_ref = tasks[result.agent_id, result.ref]
        return result._replace(task_id=task_id, task_ref=result.task_ref if task_ref == result.ref else task_ref)

    return list(map(with_its_task, results))


def _grouped(results: Sequence[Result], present_refs: Mapping[str, str]) -> dict[Key, list[Result]]:
    # A task whose first ref is its pull request goes with that, to the issue which the pull request is for.
    issue_of = {each.ref: each.task_ref for each in results if each.is_merge and each.task_ref}
    groups = defaultdict[Key, list[Result]](list)
    for result in results:
        ref = issue_of.get(result.task_ref, result.task_ref) or result.ref
        groups[present_refs.get(ref, ref) or result.task_id].append(result)
    return groups


def _tasks(groups: Mapping[Key, Collection[Result]], entries: QuerySet[HistoryEntry]) -> dict[UUID | None, Key]:
    """Returns the row that each task's cost goes to. An issue also has that of its tasks which are not finished."""
    refs = [key for key in groups if isinstance(key, str)]
    others = entries.filter(ref__in=refs, kind__in=TASK_KINDS, task_ref__in=refs).exclude(ref="")
    tasks: dict[UUID | None, Key] = dict(others.order_by("at").values_list("task_id", "task_ref"))
    return tasks | {each.task_id: key for key, group in groups.items() for each in group if each.task_id}


def _tally(group: Collection[Result]) -> Tally:
    merges = [each for each in group if each.is_merge]
    started = ((each.at, each.task_started_at) for each in merges)
    seconds = [(at - start).total_seconds() for at, start in started if start and start <= at]
    return Tally(finished=len(group) - len(merges), merged=len(merges), seconds_to_merge=seconds)
