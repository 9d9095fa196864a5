"""A week of the sample fleet's tokens, with a model that has no price and an agent that is over its budget."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from boards.history.schemas import EntryKind
from boards.models import HistoryEntry, IndexedTask, Usage
from boards.schemas import TaskState
from boards.usage import budgets
from boards.usage.prices import list_cost
from boards.usage.schemas import NewBudget
from compass.accounts.models import Account
from compass.agent.usage.records import Tokens

_MODELS = ["claude-opus-4-6", "claude-sonnet-4-6", "gpt-5.3-codex", "claude-sonnet-4-6", "gemini-2.5-pro"]
_SPENDER, _LOCAL = "billing", "search"


def set_up(owner: Account) -> None:
    chance, now = random.Random(1), timezone.now()
    rows = []
    for agent_id, uid, key, start, end in _spans(chance):
        for _ in range(chance.randint(4, 14)):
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


def _spans(chance: random.Random) -> Iterator[tuple[int, UUID | None, str, datetime, datetime]]:
    """Each task that has been worked on, with when that began and ended."""
    for done in HistoryEntry.objects.filter(kind=EntryKind.TASK_DONE).order_by("pk"):
        start = min(done.task_started_at or done.at, done.at - timedelta(hours=2))
        yield done.agent_id, done.task_id, done.task_key, start, done.at
    for task in IndexedTask.objects.exclude(state__in=[TaskState.PARKED, TaskState.DONE]).order_by("pk"):
        if end := task.agent.last_seen_at:
            yield task.agent_id, task.uid, task.key, end - timedelta(days=chance.choice([0.2, 1, 3, 7])), end


def _used(agent_id: int, uid: UUID | None, key: str, at: datetime, model: str, size: float) -> Usage:
    written = 60_000 if model.startswith("claude") else 0
    tokens = Tokens(*(int(count * size) for count in (9_000, 22_000, 1_800_000, written)))
    cost = list_cost(model, tokens, at)
    return Usage(agent_id=agent_id, at=at, task_id=uid, task_key=key, model=model, list_usd=cost, **tokens._asdict())
