"""A week of the sample fleet's tokens, with a model that has no price and an agent that is over its budget."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import ceil
from uuid import UUID

from django.db.models import Max, Min
from django.utils import timezone

from boards.history.schemas import TASK_KINDS, EntryKind
from boards.models import HistoryEntry, IndexedTask, Usage
from boards.schemas import TaskState
from boards.usage import budgets
from boards.usage.prices import list_cost
from boards.usage.schemas import NewBudget
from compass.accounts.models import Account
from compass.agent.usage.records import Tokens

_MODELS = ["claude-opus-4-6", "claude-sonnet-4-6", "gpt-5.3-codex", "claude-sonnet-4-6", "gemini-2.5-pro"]
_SPENDER, _LOCAL = "billing", "search"
_TURN = timedelta(minutes=20)


def set_up(owner: Account) -> None:
    chance, now = random.Random(1), timezone.now()
    rows = []
    for agent_id, uid, key, start, end in _spans():
        for _ in range(min(ceil((end - start) / _TURN), chance.randint(6, 24))):
            at = start + (end - start) * chance.random()
            rows.append(_used(agent_id, uid, key, at, _MODELS[agent_id % len(_MODELS)], chance.uniform(0.2, 1.2)))
    for handle, model, size in (
        (_SPENDER, _MODELS[0], 26),
        (_SPENDER, "claude-haiku-4-5", 3),
        (_LOCAL, "our-coder-32b", 1),
    ):
        task = IndexedTask.objects.get(agent__handle=handle, key="main")
        rows.append(_used(task.agent_id, task.uid, task.key, now, model, size))
    Usage.objects.bulk_create(rows)
    budgets.change(owner, NewBudget(agent_daily_usd=40, fleet_daily_usd=400))


def _spans() -> Iterator[tuple[int, UUID | None, str, datetime, datetime]]:
    """Each task that an agent has had, with when that began and ended."""
    unfinished = IndexedTask.objects.exclude(state__in=[TaskState.PARKED, TaskState.DONE])
    last_seen = {(task.agent_id, task.uid): task.agent.last_seen_at for task in unfinished.select_related("agent")}
    entries = HistoryEntry.objects.filter(kind__in=TASK_KINDS).exclude(kind=EntryKind.TASK_REMOVED)
    spans = entries.values_list("agent", "task_id", "task_key").annotate(start=Min("at"), end=Max("at"))
    for agent_id, uid, key, start, end in spans.order_by("agent", "task_key"):
        yield agent_id, uid, key, start, last_seen.get((agent_id, uid)) or end


def _used(agent_id: int, uid: UUID | None, key: str, at: datetime, model: str, size: float) -> Usage:
    written = 60_000 if model.startswith("claude") else 0
    tokens = Tokens(*(int(count * size) for count in (9_000, 22_000, 1_800_000, written)))
    cost = list_cost(model, tokens, at)
    return Usage(agent_id=agent_id, at=at, task_id=uid, task_key=key, model=model, list_usd=cost, **tokens._asdict())
