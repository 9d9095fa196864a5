"""Whole boards, as a viewer sees them. The number of queries never depends on the number of boards."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone
from orjson import Fragment

from asks.schemas import AskSummary
from asks.selectors import on_boards
from boards import storage, summaries
from boards.refs import queries, states
from boards.refs.states import BoardRef
from boards.schemas import Board
from boards.storage import StoredBoard
from compass.accounts.models import Account
from compass.core.serialization import JsonData
from compass.refs import Grammar


def board(viewer: Account, agent: Account, grammar: Grammar, stored: StoredBoard | None = None) -> JsonData[Board]:
    """Returns one agent's board. The caller has checked that the viewer sees the agent, and may have read `stored`."""
    stored = stored or storage.read([agent.pk])[agent.pk]
    return JsonData(Board, boards(viewer, [agent], grammar, {agent.pk: stored})[0])


def boards(
    viewer: Account, agents: Sequence[Account], grammar: Grammar, stored: Mapping[int, StoredBoard]
) -> list[dict[str, Any]]:
    """Returns each agent's board, as a dict in the shape of `Board`."""
    on_board, asked = queries.refs_by_agent(viewer, stored, every_reason=False), on_boards(viewer, agents)
    return [_board(viewer, agent, stored[agent.pk], on_board[agent.pk], asked[agent.pk], grammar) for agent in agents]


def untracked_pull_requests(agent: Account, stored: StoredBoard) -> list[str]:
    """Returns the refs of the agent's open pull requests that none of its tasks names."""
    on_board = queries.refs_by_agent(agent, [agent.pk])[agent.pk]
    return [row.ref for row in states.untracked(on_board, stored.task_refs) if row.gate]


def _board(
    viewer: Account,
    agent: Account,
    stored: StoredBoard,
    on_board: list[BoardRef],
    asks: list[AskSummary],
    grammar: Grammar,
) -> dict[str, Any]:
    untracked, presence = [row.ref for row in states.untracked(on_board, stored.task_refs)], agent.presence
    grantees = "this agent" if (viewer.owner_id or viewer.pk) == agent.owner_id else "this agent and to you"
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
        "stale": summaries.is_stale(presence, stored.written_at or agent.created_at, timezone.now()),
        "refs": states.ref_states([*stored.named_refs, *untracked], on_board, grammar, grantees),
        "untracked_refs": untracked,
        "asks": asks,
        "matched_task_keys": [],
    }
