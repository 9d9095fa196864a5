"""Which causes make inbox items, as pure rules. One cause makes one item."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings

from asks.schemas import WaitingAsk
from boards import derived
from boards.schemas import HaltKind
from boards.summaries import Member
from boards.ties import Tie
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


def gather(agents: Sequence[Member], ties: Sequence[Tie], asks: Sequence[Item], now: datetime) -> list[Item]:
    """The longest wait first. `ties` are those of these agents that need a person."""
    handles = {agent.id: agent.handle for agent in agents}
    items = list(asks)
    covering: defaultdict[str, dict[str | None, Item]] = defaultdict(dict)  # By agent, then by ref.
    by_pull_request: dict[str, Item] = {}
    for tie in sorted(ties, key=_closest_first):
        item = by_pull_request.get(tie.ref) or by_pull_request.setdefault(tie.ref, _review(tie, handles[tie.agent_id]))
        covering[handles[tie.agent_id]][tie.named_as or tie.ref] = item
    items += by_pull_request.values()
    for ask in asks:
        covering[ask.agent][ask.ref] = ask

    asking = {ask.agent for ask in asks}
    for agent in agents:
        for entry in agent.summary["operator_waits"]:
            if entry["ref"] and (cause := covering[agent.handle].get(entry["ref"])):
                cause.blocks = list(dict.fromkeys([*cause.blocks, *entry["blocks"]]))
            else:
                items.append(_waiting(agent, entry))
        items += _standstills(agent, agent.handle in asking, now)
    return sorted(_distinct(items), key=lambda item: (item.since, item.id))


def of_ask(ask: WaitingAsk) -> Item:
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
    return f"{kind}-{hashlib.blake2s(repr(cause).encode(), digest_size=8).hexdigest()}"


def _closest_first(tie: Tie) -> tuple[bool, bool, int]:
    """A pull request on several boards is credited to the agent that made it, else to one that is on its branch."""
    return not tie.owned, tie.named_as is not None, tie.agent_id


def _review(tie: Tie, handle: str) -> Item:
    assert tie.gate
    assert tie.gate_since
    kind = KIND_BY_GATE.get(Gate(tie.gate), Kind.REVIEW)  # Or it was pushed to since changes were requested.
    return Item(
        id=_item_id(kind, tie.ref, tie.gate_since.timestamp()),
        kind=kind,
        agent=handle,
        ref=tie.ref,
        title=tie.title,
        detail=tie.gate_reason or "",
        since=tie.gate_since,
    )


def _waiting(agent: Member, entry: dict[str, Any]) -> Item:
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


def _standstills(agent: Member, asking: bool, now: datetime) -> Iterator[Item]:
    def item(kind: Kind, title: str, since: Any, **fields: Any) -> Item:
        return Item(
            id=_item_id(kind, agent.id, str(since)), kind=kind, agent=agent.handle, title=title, since=since, **fields
        )

    presence, halt = agent.presence(now), agent.summary["halt"]
    if agent.run_state == RunState.PERMISSION and presence != Presence.OFFLINE:
        yield item(Kind.PERMISSION, "Waiting for permission in its terminal", agent.run_state_since)
    if halt and presence != Presence.WORKING:
        if halt["kind"] == HaltKind.BLOCKED:
            yield item(Kind.HALT, halt["reason"] or "Blocked", halt["since"], ref=halt["ref"], detail="blocked")
        elif halt["kind"] == HaltKind.AWAITING_USER and not asking:
            yield item(
                Kind.HALT, halt["reason"] or "Stopped for you", halt["since"], ref=halt["ref"], detail="awaiting you"
            )
    if agent.written_at and derived.is_stale(presence, agent.written_at, now) and _in_a_long_turn(agent, now):
        yield item(Kind.STALE, "Still running tools, with an old board", agent.written_at + settings.STALE_AFTER)


def _in_a_long_turn(agent: Member, now: datetime) -> bool:
    if agent.run_state != RunState.WORKING or not agent.run_state_since or not agent.last_seen_at:
        return False
    return now - agent.run_state_since > settings.STALE_AFTER and now - agent.last_seen_at < WORKING_AFTER_CALL


def _distinct(items: list[Item]) -> list[Item]:
    return list({item.id: item for item in items}.values())
