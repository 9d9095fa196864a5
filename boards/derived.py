"""What Compass adds to what an agent wrote, as pure functions of the stored rows."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings

from boards.schemas import RefState
from boards.ties import Tie
from compass.accounts.presence import Presence
from compass.refs import Grammar, Ref
from forge.observations import ForgeState
from forge.stacks import Place, stacks_among

_UNKNOWN = RefState(ref="", kind="unknown", url=None).model_dump()


def is_stale(presence: Presence, written_at: datetime | None, now: datetime) -> bool:
    return presence == Presence.WORKING and written_at is not None and now - written_at > settings.STALE_AFTER


def untracked(ties: Sequence[Tie], tracked: Collection[str]) -> list[Tie]:
    """The agent's own open rows that none of its tasks is about, pull requests first."""
    tracked = set(tracked)
    on_a_task = {tie.ref for tie in ties if tie.named_as in tracked}
    rows = {tie.ref: tie for tie in ties if tie.named_as is None and tie.ref not in on_a_task}
    return sorted(rows.values(), key=lambda tie: (tie.gate is None, Ref.from_stored(tie.ref)))


def ref_states(refs: Sequence[str], ties: Sequence[Tie], grammar: Grammar) -> list[dict[str, Any]]:
    """Each has the shape of `RefState`."""
    known = {tie.named_as or tie.ref: tie for tie in ties}
    places = stacks(ties)
    return [_known(ref, known[ref], places) if ref in known else _unknown(ref, grammar) for ref in dict.fromkeys(refs)]


def stacks(ties: Sequence[Tie]) -> dict[str, Place]:
    unfinished = (tie for tie in ties if tie.gate and tie.forge_state == ForgeState.OPEN)
    return stacks_among([(tie.ref, tie.head_repo, tie.head_branch, tie.base_branch) for tie in unfinished])


def waiting_count(pull_requests: int, their_refs: Collection[str | None], entries: Sequence[dict[str, Any]]) -> int:
    """`entries` are those on `operator`. One about a waiting pull request is the same wait."""
    return pull_requests + len([entry for entry in entries if entry["ref"] is None or entry["ref"] not in their_refs])


def _known(ref: str, tie: Tie, places: dict[str, Place]) -> dict[str, Any]:
    place = places.get(tie.ref)
    return {
        "ref": ref,
        "kind": "pull_request" if tie.gate else "issue",
        "url": tie.url,
        "title": tie.title,
        "forge_state": tie.forge_state,
        "issue_state": tie.issue_state,
        "tracker_status": tie.tracker_status,
        "draft": tie.draft,
        "checks_state": tie.checks_state,
        "gate": tie.gate,
        "gate_reason": tie.gate_reason,
        "stale_approval": tie.stale_approval,
        "merge_queue_state": tie.merge_queue_state,
        "stack_position": place.position if place else None,
        "stack_size": place.size if place else None,
        "stack_tip_ref": str(place.tip) if place else None,
        "owned": tie.owned,
        "observed_at": tie.observed_at,
    }


def _unknown(ref: str, grammar: Grammar) -> dict[str, Any]:
    """The same words whether the row is missing or only the grant is."""
    parsed = Ref.from_stored(ref)
    reason = f"known once {parsed.repo} is subscribed and granted to this agent"
    return {**_UNKNOWN, "ref": ref, "url": grammar.url(parsed), "gate_reason": reason}
