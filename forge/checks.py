"""Selects the checks that decide a pull request's gate, and combines their results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from compass.core.schemas import Choice
from forge.observations import Check, MergeRules, Requirement

PASSING = frozenset({"success", "neutral", "skipped"})
FAILING = frozenset({"failure", "error", "cancelled", "timed_out", "action_required", "startup_failure"})
NOT_REPORTED = "expected"
NAMES_IN_A_REASON = 2


class ChecksState(Choice):
    NONE = "none"
    PENDING = "pending"
    FAILURE = "failure"
    SUCCESS = "success"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class ChecksVerdict:
    state: ChecksState
    reason: str = ""


def current_checks(reported: Iterable[Check], required: MergeRules) -> tuple[Check, ...]:
    """The newest run of each check, and a pending row for each required one that has not reported."""
    # Ids order the runs because one that is still queued has no start time.
    oldest_first = sorted(reported, key=lambda check: check.check_run_id or 0)
    newest = {_identity(check): check for check in oldest_first}
    rows = [
        replace(check, required=check.required or any(_meets(check, each) for each in required.requirements))
        for check in oldest_first
        if not _replaces(newest[_identity(check)], check)
    ]
    silent = {each.name for each in required.requirements} - {check.name for check in rows if check.required}
    rows += [Check(name=name, result=NOT_REPORTED, required=True) for name in silent]
    return tuple(sorted(rows, key=lambda check: (not check.required, check.name, check.workflow, check.event)))


def judge_checks(
    checks: Sequence[Check], *, requirements_known: bool, mergeable_state: str, why_unreadable: str = ""
) -> ChecksVerdict:
    """`checks` are the rows of `current_checks`. With `why_unreadable`, some may be missing or out of date."""
    deciding = [check for check in checks if check.required] or checks
    if failed := [check for check in deciding if check.result in FAILING]:
        return ChecksVerdict(ChecksState.FAILURE, f"{_names(failed)} failed")
    if why_unreadable:
        return ChecksVerdict(ChecksState.UNKNOWN, f"checks unknown: {why_unreadable}")
    if unfinished := [check for check in deciding if check.result not in PASSING]:
        return ChecksVerdict(ChecksState.PENDING, f"waiting for {_names(unfinished)}")
    if deciding:
        return ChecksVerdict(ChecksState.SUCCESS)
    if not requirements_known and mergeable_state == "blocked":
        return ChecksVerdict(ChecksState.PENDING, "blocked, and no check has reported")
    return ChecksVerdict(ChecksState.NONE)


def _identity(check: Check) -> tuple[str, ...]:
    return check.app, check.workflow, check.workflow_id, check.event, check.name


def _replaces(newest: Check, other: Check) -> bool:
    """Within one run of a workflow, a job of the same name is a re-run only if it runs after the other has ended."""
    if newest is other:
        return False
    if not other.suite or other.suite != newest.suite:
        return True
    if other.completed_at is None or newest.result == "skipped":
        return False
    return newest.started_at is None or newest.started_at > other.completed_at


def _meets(check: Check, requirement: Requirement) -> bool:
    return check.name == requirement.name and requirement.app_id in (None, check.app_id)


def _names(checks: Iterable[Check]) -> str:
    names = list(dict.fromkeys(check.name for check in checks))
    if len(names) <= NAMES_IN_A_REASON:
        return " and ".join(names)
    return f"{', '.join(names[:NAMES_IN_A_REASON])} and {len(names) - NAMES_IN_A_REASON} more"
