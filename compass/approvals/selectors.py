"""Reads approvals for the one person who may: the owner of the agent that asked."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import DateTimeField, QuerySet
from django.utils import timezone

from compass.accounts.models import Account
from compass.agent import prompts
from compass.approvals.models import SILENT_AFTER, Absence, Approval
from compass.approvals.schemas import ApprovalKind, ApprovalOut, ApprovalState, Content, Outcome
from compass.comms.blocks import Option, Question
from compass.core import prepared
from compass.core.encryption import decrypt
from compass.core.errors import FailedPrecondition, NotFound
from compass.core.invisible import spelt_out


class Awaited(NamedTuple):
    """An approval whose hook is still running, without its content."""

    id: int
    agent_id: int
    tool: str
    kind: str
    state: str
    asked_at: datetime


def own_approvals(viewer: Account) -> QuerySet[Approval]:
    return Approval.objects.filter(owner=viewer.pk, agent__owner=viewer.pk).select_related("agent", "owner")


def access_approval(viewer: Account, approval_id: int, *, lock: bool = False) -> Approval:
    approvals = own_approvals(viewer).select_for_update(of=["self"]) if lock else own_approvals(viewer)
    if approval := approvals.filter(pk=approval_id).first():
        return approval
    raise NotFound(f"No agent of yours has asked for approval {approval_id}.")


def described(viewer: Account, ids: Collection[int]) -> dict[int, ApprovalOut]:
    return {approval.pk: describe(approval) for approval in own_approvals(viewer).filter(pk__in=ids)}


def awaited(owner: Account, now: datetime) -> list[Awaited]:
    return [Awaited(*row) for row in _awaited(owner=owner.pk, since=now - SILENT_AFTER)]


@prepared.Query
def _awaited() -> QuerySet[Approval, Any]:
    since = prepared.Parameter("since", DateTimeField())
    heard = Approval.objects.filter(owner=prepared.Parameter("owner"), heard_at__gt=since)
    return heard.values_list(*Awaited._fields)


def is_away(user_id: int) -> bool:
    return bool(_absence(user=user_id))


@prepared.Query
def _absence() -> QuerySet[Absence, Any]:
    return Absence.objects.filter(user=prepared.Parameter("user")).values_list("pk")


def state_of(approval: Approval) -> ApprovalState:
    """An open one counts as closed while its hook is silent, and opens again if the hook comes back."""
    unanswerable = not approval.is_awaited(timezone.now()) or approval.agent.retired_at is not None
    state = ApprovalState(approval.state)
    return ApprovalState.CLOSED if state is ApprovalState.OPEN and unanswerable else state


def content_of(approval: Approval) -> Content | None:
    stored = _decrypted(approval.content)
    return Content.model_validate_json(stored) if stored else None


def outcome_of(approval: Approval) -> Outcome | None:
    stored = _decrypted(approval.outcome)
    return Outcome.model_validate_json(stored) if stored else None


def digest_of(content: Content) -> str:
    """Of the fields that the hook sent, so that it still matches when a later server knows more of them."""
    return prompts.digest(content.model_dump(mode="json", exclude_unset=True))


def describe(approval: Approval) -> ApprovalOut:
    stored, kind, state = content_of(approval), ApprovalKind(approval.kind), state_of(approval)
    content = stored or Content(kind=kind, whole=False)
    outcome = outcome_of(approval) or Outcome(state=state)
    return ApprovalOut(
        id=approval.pk,
        agent=approval.agent.handle,
        tool=approval.tool,
        kind=kind,
        state=state,
        asked_at=approval.asked_at,
        settled_at=approval.settled_at,
        decided_by=approval.owner.handle if state in (ApprovalState.ALLOWED, ApprovalState.DENIED) else None,
        used=approval.used,
        can_allow=content.whole,
        erased=stored is None,
        digest=digest_of(stored) if stored else "",
        text=content.text,
        path=content.path,
        details=content.details,
        questions=[
            Question(
                id=str(index),
                header=question.header,
                text=question.text,
                options=[Option(**dict(option)) for option in question.options],
                allow_multiple=question.allow_multiple,
                recommended=None,
            )
            for index, question in enumerate(content.questions)
        ],
        message=outcome.message,
        answers=outcome.answers,
    )


def spelt_out_for_terminals(approval: ApprovalOut) -> ApprovalOut:
    """For the API, whose caller may print it as it is. A page marks those characters itself."""

    def spell(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: spell(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return list(map(spell, value))
        return spelt_out(value) if isinstance(value, str) else value

    return ApprovalOut.model_validate(spell(approval.model_dump()))


def _decrypted(stored: str) -> str:
    """What was stored under another secret key counts as erased, so that it cannot keep the inbox from opening."""
    try:
        return stored and decrypt(stored)
    except FailedPrecondition:
        return ""
