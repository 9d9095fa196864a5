"""Opens, decides and closes approvals. Nothing here can produce a decision but `decide`."""

from django.db.models import QuerySet
from django.utils import timezone

from asks.questions import match_answers
from compass.accounts import tokens
from compass.accounts.models import Account
from compass.accounts.selectors import only_the_account
from compass.approvals import selectors
from compass.approvals.models import SILENT_AFTER, Absence, Approval
from compass.approvals.schemas import (
    AllowOrDeny,
    ApprovalKind,
    ApprovalOut,
    ApprovalState,
    Decision,
    Dialog,
    GivenAnswer,
    NewApproval,
    Outcome,
)
from compass.approvals.signals import approval_decided, approval_opened
from compass.core import events, tenancy
from compass.core.encryption import encrypt
from compass.core.errors import Conflict, FailedPrecondition, InvalidArgument, ResourceExhausted

MAX_OPEN = 20
"""For one agent."""


def topic(approval_id: int) -> str:
    """Returns the `listening.wait_for` topic that is woken when the approval is settled."""
    return f"approval {approval_id}"


def requested_with(agent: Account, key: str) -> QuerySet[Approval]:
    return Approval.objects.filter(agent=agent, key_digest=tokens.digest(key))


def open_approval(agent: Account, new: NewApproval) -> ApprovalState:
    """Puts a prompt in its owner's inbox, unless it belongs in the terminal. A repeat with its key changes nothing."""
    owner_id = agent.owner_id
    assert owner_id
    _lock_inbox(owner_id)
    if requested_with(agent, new.key).exists():
        return ApprovalState.OPEN  # Waiting tells the hook more.
    if new.dialog is Dialog.HIDDEN and not selectors.is_away(owner_id):
        return ApprovalState.CLOSED
    waiting = Approval.objects.filter(owner=owner_id, agent=agent, heard_at__gt=timezone.now() - SILENT_AFTER)
    if waiting.count() >= MAX_OPEN:
        raise ResourceExhausted(f"{MAX_OPEN} prompts of this agent are waiting already.", retry_after=5)
    approval = Approval.objects.create(
        agent=agent,
        owner_id=owner_id,
        key_digest=tokens.digest(new.key),
        tool=new.tool,
        kind=new.content.kind,
        dialog=new.dialog,
        content=encrypt(new.content.model_dump_json(exclude_unset=True)),
    )
    approval_opened.send(Approval, approval=approval)
    _announce(approval.owner_id)
    return ApprovalState.OPEN


def note_still_waiting(agent: Account, key: str) -> Approval | None:
    """Returns the approval, unless its wait has ended."""
    now = timezone.now()
    if approval := requested_with(agent, key).exclude(heard_at=None).select_for_update().first():
        if not approval.is_awaited(now):
            _announce(approval.owner_id)
        approval.heard_at = now
        approval.save(update_fields=["heard_at"])
    return approval


def end_wait(agent: Account, key: str, *, used: bool) -> None:
    """The hook has its decision, or the prompt is gone. Either way no decision is given out from here on."""
    _close(requested_with(agent, key), used=used)


def decide(user: Account, approval_id: int, decision: Decision) -> Approval:
    approval = selectors.access_approval(user, approval_id, lock=True)
    shown = selectors.describe(approval)
    if shown.state is ApprovalState.CLOSED:
        raise Conflict(f"@{shown.agent} is no longer waiting for this. It was answered in its terminal, or it stopped.")
    if shown.state is not ApprovalState.OPEN:
        raise Conflict(f"You have already {shown.state} this.")
    if decision.digest and decision.digest != shown.digest:
        raise Conflict("This is not the request that you were shown. Look at it again.", "digest")
    outcome = _allowed(shown, decision) if decision.decision is AllowOrDeny.ALLOW else _denied(shown, decision)
    approval.state, approval.settled_at = outcome.state, timezone.now()
    approval.outcome = encrypt(outcome.model_dump_json())
    approval.save(update_fields=["state", "settled_at", "outcome"])
    approval_decided.send(Approval, approval=approval)
    events.wake(topic(approval.pk))
    _announce(user.pk)
    return approval


def set_away(user: Account, *, away: bool) -> None:
    """Coming back sends the prompts that wait only in the inbox on to their terminals."""
    _lock_inbox(user.pk)
    if away:
        Absence.objects.get_or_create(user=user)
    else:
        Absence.objects.filter(user=user).delete()
        _close(Approval.objects.filter(owner=user, dialog=Dialog.HIDDEN, state=ApprovalState.OPEN))
    _announce(user.pk)


def _allowed(shown: ApprovalOut, decision: Decision) -> Outcome:
    if not shown.can_allow:
        raise FailedPrecondition(
            "Not all of this can be shown, so it cannot be allowed here. Deny it, or use its terminal."
        )
    if decision.message:
        raise InvalidArgument("A message reaches the agent only with a denial. Clear it, or deny.", "message")
    if decision.answers and shown.kind is not ApprovalKind.QUESTIONS:
        raise InvalidArgument("This has no questions to answer.", "answers")
    answers = match_answers(shown.questions, decision.answers)
    if answers and all(answer.skipped for answer in answers):
        raise InvalidArgument("Pick an option, or write an answer.", "answers")
    given = [GivenAnswer(options=answer.options, text=answer.text) for answer in answers]
    return Outcome(state=ApprovalState.ALLOWED, digest=shown.digest, answers=given)


def _denied(shown: ApprovalOut, decision: Decision) -> Outcome:
    if decision.answers:
        raise InvalidArgument("Answers reach the agent only with `allow`. A denial takes a `message`.", "answers")
    return Outcome(state=ApprovalState.DENIED, digest=shown.digest, message=decision.message)


def _close(approvals: QuerySet[Approval], *, used: bool = False) -> None:
    for approval in approvals.exclude(heard_at=None).select_for_update().order_by("pk"):
        if approval.state == ApprovalState.OPEN:
            approval.state, approval.settled_at = ApprovalState.CLOSED, timezone.now()
        approval.heard_at, approval.used = None, used and bool(approval.outcome)
        approval.save(update_fields=["state", "settled_at", "heard_at", "used"])
        events.wake(topic(approval.pk))
        _announce(approval.owner_id)


def _lock_inbox(owner_id: int) -> None:
    """Keeps a hidden prompt from slipping in just as its owner comes back."""
    tenancy.lock(f"approvals {owner_id}")


def _announce(owner_id: int) -> None:
    events.publish("approvals_changed", to=only_the_account, subject=owner_id)
