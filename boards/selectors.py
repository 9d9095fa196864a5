"""Whole boards, as a viewer sees them. The number of queries never depends on the number of boards."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone
from orjson import Fragment

from asks.schemas import AskSummary
from asks.selectors import on_boards
from boards import derived, storage, ties
from boards.schemas import Board
from boards.storage import Stored
from compass.accounts.models import Account
from compass.core.serialization import JsonData
from compass.refs import Grammar


def board(viewer: Account, agent: Account, grammar: Grammar, stored: Stored | None = None) -> JsonData[Board]:
    """The caller has checked that the viewer sees the agent. It passes on what it has already read."""
    stored = stored or storage.read([agent.pk])[agent.pk]
    return JsonData(Board, boards(viewer, [agent], grammar, {agent.pk: stored})[0])


def boards(
    viewer: Account, agents: Sequence[Account], grammar: Grammar, stored: Mapping[int, Stored]
) -> list[dict[str, Any]]:
    """Each has the shape of `Board`."""
    tied, asked = ties.of_agents(stored), on_boards(viewer, agents)
    return [_board(agent, stored[agent.pk], tied[agent.pk], asked[agent.pk], grammar) for agent in agents]


def untracked_pull_requests(agent: Account, stored: Stored) -> list[str]:
    return [tie.ref for tie in derived.untracked(ties.of_agents([agent.pk])[agent.pk], stored.task_refs) if tie.gate]


def _board(
    agent: Account, stored: Stored, tied: list[ties.Tie], asks: list[AskSummary], grammar: Grammar
) -> dict[str, Any]:
    untracked, presence = [tie.ref for tie in derived.untracked(tied, stored.task_refs)], agent.presence
    return {
        "version": stored.version,
        "focus": stored.focus,
        "halt": stored.halt and Fragment(stored.halt),
        "tasks": Fragment(stored.tasks),
        "written_turn": stored.written_turn,
        "written_at": stored.written_at,
        "agent": agent.handle,
        "display_name": agent.display_name,
        "presence": presence,
        "stale": derived.is_stale(presence, stored.written_at, timezone.now()),
        "refs": derived.ref_states([*stored.named_refs, *untracked], tied, grammar),
        "untracked_refs": untracked,
        "asks": asks,
        "matched_task_keys": [],
    }
