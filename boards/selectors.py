"""Whole boards, as a viewer sees them. The number of queries never depends on the number of boards."""

from collections.abc import Mapping, Sequence

from django.utils import timezone

from boards import derived, storage
from boards.schemas import Board, WrittenBoard
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent


def board(viewer: Account, handle: str) -> Board:
    return boards(viewer, [access_agent(viewer, handle)])[0]


def boards(
    viewer: Account, agents: Sequence[Account], written: Mapping[int, WrittenBoard] | None = None
) -> list[Board]:
    """The caller has checked that the viewer sees these agents. `written` saves reading what it already holds."""
    written = written or storage.load([agent.pk for agent in agents])
    grammar, now = derived.grammar(), timezone.now()
    return [
        Board(
            **dict(written[agent.pk]),
            agent=agent.handle,
            display_name=agent.display_name,
            presence=agent.presence,
            stale=derived.is_stale(agent.presence, written[agent.pk].written_at, now),
            refs=[derived.unknown(ref, grammar) for ref in written[agent.pk].named_refs()],
            untracked_refs=[],
            asks=[],
            matched_task_keys=[],
        )
        for agent in agents
    ]
