"""What is known of a pull request or issue on a board, and the state that the board shows for it."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from boards.schemas import RefState
from compass.refs import Grammar, Ref

_UNKNOWN = RefState(ref="", kind="unknown", url=None).model_dump()


class BoardRef(NamedTuple):
    """A stored pull request or issue that is on one agent's board."""

    agent_id: int
    named_as: str | None
    """The ref as the board names it, which may be one from before a rename. None if the board does not name it."""
    ref: str
    service: str
    repo: str
    url: str
    title: str
    forge_state: str
    owned: bool
    """This agent created it through Compass, or was handed it."""
    observed_at: datetime
    issue_state: str | None
    tracker_status: str | None
    gate: str | None
    """None for an issue. This field and those below are only for pull requests."""
    gate_reason: str | None
    draft: bool
    checks_state: str | None
    stale_approval: bool
    merge_queue_state: str | None
    head_repo: str
    head_branch: str
    stack_position: int | None
    stack_size: int | None
    stack_tip_ref: str | None


class Link(NamedTuple):
    """One reason for which a pull request is on one agent's board."""

    agent_id: int
    named_as: str | None
    """As in `BoardRef`."""


class LinkedPullRequest(NamedTuple):
    """An open pull request, with the boards that it is on."""

    ref: str
    repo: str
    title: str
    gate: str
    gate_reason: str
    gate_since: datetime
    observed_at: datetime
    head_sha: str
    stack_branch: str | None
    """If it is in a stack, the branch on which the next pull request is based."""
    owner_id: int | None
    readable: bool
    """Whether the viewer has a grant on it."""
    links: list[Link]


def untracked(on_board: Sequence[BoardRef], tracked: Collection[str]) -> list[BoardRef]:
    """Returns the open rows that the agent created or worked on and no task names, pull requests first."""
    tracked = set(tracked)
    on_a_task = {row.ref for row in on_board if row.named_as in tracked}
    rows = {row.ref: row for row in on_board if row.named_as is None and row.ref not in on_a_task}
    return sorted(rows.values(), key=lambda row: (row.gate is None, Ref.from_stored(row.ref)))


def ref_states(
    refs: Sequence[str], on_board: Sequence[BoardRef], grammar: Grammar, grantees: str
) -> list[dict[str, Any]]:
    """Returns the state of each ref, as dicts in the shape of `RefState`. `grantees` says who must hold a grant."""
    known = {row.named_as or row.ref: row for row in on_board}
    return [
        _known(ref, known[ref]) if ref in known else _unknown(ref, grammar, grantees) for ref in dict.fromkeys(refs)
    ]


def waiting_count(pull_requests: int, their_refs: Collection[str | None], entries: Sequence[dict[str, Any]]) -> int:
    """Counts what waits on the operator: `pull_requests`, plus the tasks' waits (`entries`) about anything else."""
    return pull_requests + len([entry for entry in entries if entry["ref"] is None or entry["ref"] not in their_refs])


def _known(ref: str, row: BoardRef) -> dict[str, Any]:
    return {
        "ref": ref,
        "kind": "pull_request" if row.gate else "issue",
        "url": row.url,
        "title": row.title,
        "forge_state": row.forge_state,
        "issue_state": row.issue_state,
        "tracker_status": row.tracker_status,
        "draft": row.draft,
        "checks_state": row.checks_state,
        "gate": row.gate,
        "gate_reason": row.gate_reason,
        "stale_approval": row.stale_approval,
        "merge_queue_state": row.merge_queue_state,
        "stack_position": row.stack_position,
        "stack_size": row.stack_size,
        "stack_tip_ref": row.stack_tip_ref,
        "owned": row.owned,
        "observed_at": row.observed_at,
    }


def _unknown(ref: str, grammar: Grammar, grantees: str) -> dict[str, Any]:
    """Gives the same reason for a missing row and a missing grant, so that it does not reveal which refs exist."""
    parsed = Ref.from_stored(ref)
    reason = f"known once {parsed.repo} is subscribed and granted to {grantees}"
    return {**_UNKNOWN, "ref": ref, "url": grammar.url(parsed), "gate_reason": reason}
