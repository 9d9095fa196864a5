"""Writes the entries that do not come from a change to a board."""

from datetime import datetime
from typing import Any

from django.db.models import F, Q
from django.utils import timezone

from asks.models import Ask
from boards.history.schemas import EntryKind, WaitedOn
from boards.models import HistoryEntry, IndexedTask
from compass.accounts.models import Account
from compass.comms.blocks import AskState

TASK_COLUMNS = ("task_id", "task_key", "task_ref", "task_started_at")


def record_ask(ask: Ask, by: Account, **_: object) -> None:
    """Receives `ask_changed`."""
    asked = ask.message
    about = {"agent_id": ask.agent_id, "ask_id": ask.pk, "channel_id": asked.channel_id, "title": ask.header}
    if ask.state == AskState.OPEN:
        detail, task = f"to @{ask.to}" if ask.to else "", _task_in_hand(ask.agent_id, ask.ref)
        HistoryEntry.objects.create(
            at=asked.posted_at, kind=EntryKind.ASK_POSTED, ref=ask.ref, detail=detail, **about, **task
        )
        return
    posted = HistoryEntry.objects.filter(kind=EntryKind.ASK_POSTED, at=asked.posted_at, ask_id=ask.pk)
    answered = ask.state == AskState.ANSWERED
    HistoryEntry.objects.create(
        at=ask.answered_at or timezone.now(),
        kind=EntryKind.ASK_ANSWERED if answered else EntryKind.ASK_WITHDRAWN,
        ref=ask.ref,
        detail=f"by @{by}",
        waited_on=WaitedOn.AGENTS if (by.is_agent if answered else ask.to_id) else WaitedOn.PEOPLE,
        waited_since=asked.posted_at,
        **about,
        **(posted.values(*TASK_COLUMNS).first() or {}),
    )


def record_decision(agent_id: int, owner_id: int, *, tool: str, decision: str, asked_at: datetime) -> None:
    """Records that an approval was decided. Of what it asked, only the name of the tool is kept."""
    HistoryEntry.objects.create(
        at=timezone.now(),
        kind=EntryKind.APPROVAL_DECIDED,
        agent_id=agent_id,
        only_for_id=owner_id,
        title=tool,
        state=decision,
        waited_on=WaitedOn.PEOPLE,
        waited_since=asked_at,
        **_task_in_hand(agent_id),
    )


def record_stop(agent: Account) -> None:
    task = _task_in_hand(agent.pk)
    HistoryEntry.objects.create(
        at=timezone.now(),
        kind=EntryKind.AGENT_STOPPED,
        agent=agent,
        title=agent.stop_reason,
        ref=task.get("task_ref", ""),
        **task,
    )


def columns_of(task: IndexedTask) -> dict[str, Any]:
    """Returns the `TASK_COLUMNS` of an entry that belongs to this task."""
    return dict(zip(TASK_COLUMNS, (task.uid, task.key, next(iter(task.refs), ""), task.started_at), strict=True))


def _task_in_hand(agent_id: int, ref: str = "") -> dict[str, Any]:
    """Finds the agent's task that names the ref, or without a ref its focus."""
    in_focus = Q(key=F("agent__board__focus"))
    tasks = IndexedTask.objects.filter(Q(refs__contains=[ref]) if ref else in_focus, agent=agent_id)
    task = tasks.only("uid", "key", "refs", "started_at").order_by("pk").last()
    return columns_of(task) if task else {}
