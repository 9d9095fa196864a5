"""Whole boards, as a viewer sees them. The number of queries never depends on the number of boards."""

from collections.abc import Mapping, Sequence

from django.utils import timezone

from asks.schemas import AskSummary
from asks.selectors import on_boards
from boards import derived, storage, ties
from boards.schemas import Board, WrittenBoard
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent
from compass.refs import Grammar
from forge import selectors as forge


def board(viewer: Account, handle: str) -> Board:
    return boards(viewer, [access_agent(viewer, handle)])[0]


def boards(
    viewer: Account,
    agents: Sequence[Account],
    grammar: Grammar | None = None,
    written: Mapping[int, WrittenBoard] | None = None,
) -> list[Board]:
    """The caller has checked that the viewer sees these agents. It passes on what it has already read."""
    ids = [agent.pk for agent in agents]
    grammar, written, tied = grammar or forge.grammar(), written or storage.load(ids), ties.of_agents(ids)
    asked = on_boards(viewer, ids)
    return [_board(agent, written[agent.pk], tied[agent.pk], asked[agent.pk], grammar) for agent in agents]


def untracked_pull_requests(agent: Account, written: WrittenBoard) -> list[str]:
    rows = derived.untracked(ties.of_agents([agent.pk])[agent.pk], written.task_refs())
    return [tie.ref for tie in rows if tie.gate]


def _board(
    agent: Account, written: WrittenBoard, tied: list[ties.Tie], asks: list[AskSummary], grammar: Grammar
) -> Board:
    untracked = [tie.ref for tie in derived.untracked(tied, written.task_refs())]
    return Board(
        **dict(written),
        agent=agent.handle,
        display_name=agent.display_name,
        presence=agent.presence,
        stale=derived.is_stale(agent.presence, written.written_at, timezone.now()),
        refs=derived.ref_states([*written.named_refs(), *untracked], tied, grammar),
        untracked_refs=untracked,
        asks=asks,
        matched_task_keys=[],
    )
