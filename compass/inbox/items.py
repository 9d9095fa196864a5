"""The rules that make inbox items, as pure functions. The inbox stores nothing, and one cause makes one item.

To add a kind of item:

1. Name it in `Kind`, in schemas.py, and give it an icon in `STATE_STYLES`, in compass/web/components.py.
2. If a pull request's gate causes it, add a row to `KIND_BY_GATE`. If an agent's state or board does, write a function
   like `_halt_item` and add it to `AGENT_RULES`. `boards.summaries.summarize` lists what it can know of the board, and
   `compass.accounts.presence` says when a silent agent counts as offline. For any other cause, read its rows in
   `selectors.inbox` and pass them to `build`, as is done for asks.
3. Give the sample fleet, in compass/ops/demo, an example of it, and add it to the table in docs/guides/daily-use.md.

The page, `GET inbox` and notifications then show it.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings

from asks.schemas import WaitingAsk
from boards import summaries
from boards.board_refs import BoardRef
from boards.schemas import HaltKind
from boards.summaries import AgentSummary
from compass.accounts.presence import WORKING_AFTER_CALL, Presence, RunState
from compass.inbox.schemas import Item, Kind
from forge.gates import Gate
from forge.observations import ForgeState

KIND_BY_GATE = {
    Gate.AWAITING_REVIEW: Kind.REVIEW,
    Gate.AWAITING_ENQUEUE: Kind.ENQUEUE,
    Gate.QUEUE_FAILED: Kind.QUEUE,
    Gate.QUEUE_REMOVED: Kind.QUEUE,
}


class AgentState(NamedTuple):
    """What a rule in `AGENT_RULES` is given."""

    agent: AgentSummary
    presence: Presence
    has_ask_item: bool
    now: datetime


def build(
    agents: Sequence[AgentSummary], pull_requests: Sequence[BoardRef], asks: Sequence[WaitingAsk], now: datetime
) -> list[Item]:
    """Returns the items, the longest wait first. `pull_requests` are those of these agents that need a person."""
    handles = {agent.id: agent.handle for agent in agents}
    ask_items = list(map(ask_item, asks))
    item_about: defaultdict[str, dict[str | None, Item]] = defaultdict(dict)  # By agent, then by ref.
    by_pull_request: dict[str, Item] = {}
    for row in sorted(pull_requests, key=_credit_order):
        if row.ref not in by_pull_request:
            by_pull_request[row.ref] = _pull_request_item(row, handles[row.agent_id])
        item_about[handles[row.agent_id]][row.named_as or row.ref] = by_pull_request[row.ref]
    for item in ask_items:
        item_about[item.agent][item.ref] = item

    items = [*ask_items, *by_pull_request.values()]
    asking = {ask.agent for ask in asks}
    for agent in agents:
        for entry in agent.summary["operator_waits"]:
            # A wait about a pull request or an ask that already has an item only adds what it blocks.
            if entry["ref"] and (cause := item_about[agent.handle].get(entry["ref"])):
                cause.blocks = list(dict.fromkeys([*cause.blocks, *entry["blocks"]]))
            else:
                items.append(_wait_item(agent, entry))
        state = AgentState(agent, agent.presence(now), agent.handle in asking, now)
        items += filter(None, (rule(state) for rule in AGENT_RULES))
    return sorted(_distinct(items), key=lambda item: (item.since, item.id))


def ask_item(ask: WaitingAsk) -> Item:
    return Item(
        id=f"{Kind.ASK}-{ask.id}",
        kind=Kind.ASK,
        agent=ask.agent,
        ref=ask.ref,
        title=ask.header,
        detail="" if ask.ref_state in (None, ForgeState.OPEN) else f"{ask.ref} has since been {ask.ref_state}",
        since=ask.posted_at,
        ask_id=ask.id,
    )


def _item_id(kind: Kind, *cause: object) -> str:
    """Returns an id that stays the same while the cause lasts, which is how a notification is sent only once."""
    return f"{kind}-{hashlib.blake2s(repr(cause).encode(), digest_size=8).hexdigest()}"


def _credit_order(row: BoardRef) -> tuple[bool, bool, int]:
    """A pull request on several boards is credited to the agent that made it, else to one that is on its branch."""
    return not row.owned, row.named_as is not None, row.agent_id


def _pull_request_item(row: BoardRef, handle: str) -> Item:
    assert row.gate
    assert row.gate_since
    kind = KIND_BY_GATE.get(Gate(row.gate), Kind.REVIEW)  # The default: pushed to since changes were requested.
    return Item(
        id=_item_id(kind, row.ref, row.gate_since.timestamp()),
        kind=kind,
        agent=handle,
        ref=row.ref,
        title=row.title,
        detail=row.gate_reason or "",
        since=row.gate_since,
        observed_at=row.observed_at,
    )


def _wait_item(agent: AgentSummary, entry: dict[str, Any]) -> Item:
    return Item(
        id=_item_id(Kind.WAITING, agent.id, entry["task_key"], entry["ref"] or entry["what"], entry["since"]),
        kind=Kind.WAITING,
        agent=agent.handle,
        ref=entry["ref"],
        title=entry["what"] or entry["task_title"],
        detail=entry["task_title"] if entry["what"] else "",
        since=entry["since"],
        blocks=entry["blocks"],
        task_key=entry["task_key"],
    )


def _permission_item(state: AgentState) -> Item | None:
    agent = state.agent
    if agent.run_state == RunState.PERMISSION and state.presence != Presence.OFFLINE:
        return _agent_item(agent, Kind.PERMISSION, "Waiting for permission in its terminal", agent.run_state_since)
    return None


def _halt_item(state: AgentState) -> Item | None:
    """An agent that stopped to wait for an answer gets no item for stopping, since its ask is already one."""
    halt = state.agent.summary["halt"]
    if not halt or state.presence == Presence.WORKING:
        return None
    if halt["kind"] == HaltKind.BLOCKED:
        title, detail = "Blocked", "blocked"
    elif halt["kind"] == HaltKind.AWAITING_USER and not state.has_ask_item:
        title, detail = "Stopped for you", "awaiting you"
    else:
        return None
    return _agent_item(state.agent, Kind.HALT, halt["reason"] or title, halt["since"], ref=halt["ref"], detail=detail)


def _stale_item(state: AgentState) -> Item | None:
    agent, now = state.agent, state.now
    if agent.written_at and summaries.is_stale(state.presence, agent.written_at, now) and _in_a_long_turn(agent, now):
        since = agent.written_at + settings.STALE_AFTER
        return _agent_item(agent, Kind.STALE, "Still running tools, with an old board", since)
    return None


AGENT_RULES = [_permission_item, _halt_item, _stale_item]
"""Each is called for every agent of the user, and returns an item or None."""


def _agent_item(agent: AgentSummary, kind: Kind, title: str, since: Any, **fields: Any) -> Item:
    return Item(
        id=_item_id(kind, agent.id, str(since)), kind=kind, agent=agent.handle, title=title, since=since, **fields
    )


def _in_a_long_turn(agent: AgentSummary, now: datetime) -> bool:
    if agent.run_state != RunState.WORKING or not agent.run_state_since or not agent.last_seen_at:
        return False
    return now - agent.run_state_since > settings.STALE_AFTER and now - agent.last_seen_at < WORKING_AFTER_CALL


def _distinct(items: list[Item]) -> list[Item]:
    return list({item.id: item for item in items}.values())
