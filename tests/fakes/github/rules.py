"""What a branch demands before a merge, and how a pull request measures up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tests.fakes.github.checks import PASSING, CheckRun, Status
from tests.fakes.github.ids import small_id

if TYPE_CHECKING:
    from tests.fakes.github.pull_request import PullRequest
    from tests.fakes.github.reviews import Review


@dataclass
class Rule:
    """`checks` maps each required name to the id of the only app that may report it, if there is one."""

    branch: str
    source: str
    checks: dict[str, int | None] = field(default_factory=dict)
    approvals: int = 0
    code_owners: Sequence[str] = ()
    other: str | None = None
    """The type of a rule that blocks a pull request until it is in that one's `rules_met`."""
    id: int = field(default_factory=small_id)


def is_required(pr: PullRequest, context: CheckRun | Status) -> bool:
    reporter = pr.fake.app_id(context.app) if isinstance(context, CheckRun) else None
    return any(context.name in rule.checks and rule.checks[context.name] in (None, reporter) for rule in pr.rules)


def verdicts(pr: PullRequest) -> list[Review]:
    """Each person's latest approval or request for changes. A dismissal revives no earlier one."""
    latest = {r.author: r for r in pr.reviews if r.state in ("approved", "changes_requested", "dismissed")}
    return [review for review in latest.values() if review.state != "dismissed"]


def review_decision(pr: PullRequest) -> str | None:
    needed = max((rule.approvals for rule in pr.rules), default=0)
    states = [review.state for review in verdicts(pr) if review.can_push]
    if not needed:
        return None
    if "changes_requested" in states:
        return "changes_requested"
    return "approved" if len(states) >= needed and _owners_approve(pr) else "review_required"


def merge_state(pr: PullRequest) -> str:
    if pr.conflicting:
        return "dirty"
    if pr.draft:
        return "draft"
    if not _required_checks_pass(pr) or review_decision(pr) not in (None, "approved"):
        return "blocked"
    if not _owners_approve(pr) or any(rule.other and rule.other not in pr.rules_met for rule in pr.rules):
        return "blocked"
    return "clean" if all(context.result in PASSING for context in pr.head_commit.newest_contexts) else "unstable"


def _owners_approve(pr: PullRequest) -> bool:
    approvers = {review.author.login for review in verdicts(pr) if review.author and review.state == "approved"}
    return all(approvers.intersection(rule.code_owners) for rule in pr.rules if rule.code_owners)


def _required_checks_pass(pr: PullRequest) -> bool:
    reported = [context for context in pr.head_commit.newest_contexts if is_required(pr, context)]
    missing = {name for rule in pr.rules for name in rule.checks} - {context.name for context in reported}
    return not missing and all(context.result in PASSING for context in reported)
