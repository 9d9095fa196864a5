"""Merges a pull request as the person who asks, or enqueues it where its base has a queue."""

import time
from datetime import datetime, timedelta

from django.utils import timezone

from compass.core.errors import Conflict, FailedPrecondition
from forge import selectors
from forge.checks import PASSING
from forge.gates import Gate
from forge.models import Intent, PullRequest
from forge.models.rows import CHECKS
from forge.observations import ForgeState
from forge.operations import bodies, changes
from forge.operations.call import ForgeCall
from forge.operations.once import once
from forge.operations.outputs import Written
from forge.operations.personal import Person, as_the_caller
from forge.providers.code import Code, Head, HeadMovedError
from forge.providers.errors import ForgeError, RetryableError, UncertainError
from forge.services import intents
from forge.sync.items import read_one
from merge_queue.models import MergeQueue
from merge_queue.providers.registry import KINDS, Commands
from merge_queue.schemas import Merge

READS_OF_THE_RULES = 4
PAUSE_SECONDS = 1.0
CLOCK_MARGIN = timedelta(seconds=30)


def commands_for(service: str, head: Head) -> Commands | None:
    """Returns the comments that work the queue of its base, if that is not the forge's own."""
    subscription = {"subscription__service": service, "subscription__repo": head.ref.repo}
    queue = MergeQueue.objects.filter(**subscription, branch=head.base_branch).first()
    return KINDS[queue.provider].commands if queue else None


def why_not(row: PullRequest, *, has_queue: bool) -> str | None:
    """Returns why the forge would refuse to merge it, as far as the stored row tells. No approval is needed as such."""
    in_queue = row.entry is not None and row.entry.in_flight and row.merge_queue_state is not None
    if in_queue or row.gate in (Gate.MERGED, Gate.CLOSED, Gate.DRAFT, Gate.CONFLICTS):
        return row.gate_reason
    if unmet := [
        each.name for each in CHECKS.validate_python(row.checks) if each.required and each.result not in PASSING
    ]:
        return f"the required check {unmet[0]} has not passed"
    if row.reviews_satisfied is False:
        return f"the rules of {row.base_branch} ask for an approval that it lacks"
    # A branch with a queue is closed to everyone else, so there "blocked" says nothing.
    if row.mergeable_state in ("blocked", "behind") and not has_queue:
        return f"a rule of {row.base_branch} is not met"
    return None


def merge_as_person(call: ForgeCall, merge: Merge) -> Written:
    read_at = timezone.now()
    with as_the_caller(call, merge.ref, f"merge of {merge.head_sha}") as person:
        head = person.code.head
        with call.scope():
            commands = commands_for(call.service, head)
        merged, queued = f"Merged {head.ref} into {head.base_branch}.", f"Sent {head.ref} to the merge queue."

        def outcome(now: Head) -> str | None:
            if now.sha != merge.head_sha:
                return None
            return merged if now.state == ForgeState.MERGED else queued if now.queued else None

        def send(intent: Intent) -> str:
            _require_as_seen(head, merge)
            if commands:
                _comment(call, person, commands, intent)
            elif head.has_queue:
                person.code.enqueue()
            else:
                _merge(call, person, merge)
                return merged
            return queued

        def find(intent: Intent) -> str | None:
            if not commands:
                return outcome(_read_again(call, person).head)
            posts = person.host.list_comments(head.ref, 1, 30, call.authorize_moved).items
            said = [
                post.body.strip() for post in posts if post.own and post.created_at >= intent.created_at - CLOCK_MARGIN
            ]
            if next((body for body in said if body in commands), None) != commands.enqueue:
                return None
            _cancel_if_moved(call, person, commands, intent, merge.head_sha)
            return queued

        def finish(summary: str) -> Written:
            return Written(ref=str(head.ref), url=head.url, summary=summary)

        if done := outcome(head):
            call.outcome, call.detail = "repeat", done
            return finish(done).model_copy(update={"repeat": True})
        _forget_if_it_left_the_queue(call, head, commands, read_at)
        return once(call, head.ref.repo, send=send, find=find, finish=finish)


def _forget_if_it_left_the_queue(call: ForgeCall, head: Head, commands: Commands | None, read_at: datetime) -> None:
    """Enqueueing it again is then no retry. The forge's own queue tells that at once, and another when it is read."""
    with call.scope():
        row = selectors.row_on(call.service, head.ref)
        if commands and isinstance(row, PullRequest) and row.entry and not row.entry.in_flight:
            intents.forget_finished(call.account, str(head.ref), before=row.entry.changed_at)
        elif head.has_queue and not commands:
            intents.forget_finished(call.account, str(head.ref), before=read_at)


def _require_as_seen(head: Head, merge: Merge) -> None:
    changes.require_head(head, merge.head_sha)
    if merge.base_branch not in ("", head.base_branch):
        detail = f"{head.ref} now goes into {head.base_branch}, not {merge.base_branch}, so nothing was done."
        raise Conflict(detail, "base_branch")
    if head.state != ForgeState.OPEN:
        raise FailedPrecondition(f"{head.ref} is closed.")


def _merge(call: ForgeCall, person: Person, merge: Merge) -> None:
    code = person.code
    method = merge.method or next(iter(code.head.methods), None)
    if method is None or method not in code.head.methods:
        allowed = ", ".join(code.head.methods) or "no method"
        raise FailedPrecondition(f"{code.head.ref.repo} allows only these ways to merge: {allowed}.", "method")
    for _ in range(READS_OF_THE_RULES):
        if code.head.blocked is None:
            time.sleep(PAUSE_SECONDS)
            code = _read_again(call, person)
            _require_as_seen(code.head, merge)
    if code.head.blocked is None:
        raise RetryableError(f"{call.service.label} has not yet worked out whether {code.head.ref} meets the rules.")
    if code.head.blocked:
        raise FailedPrecondition(f"{_blocked(call, code.head)} Compass bypasses no rule, even for an administrator.")
    code.merge(method)


def _blocked(call: ForgeCall, head: Head) -> str:
    row = read_one(call.account.tenant_id, call.service, head.ref)
    assert isinstance(row, PullRequest)
    return f"{call.service.label} says that a rule of {head.base_branch} blocks {head.ref}: {row.gate_reason}."


def _comment(call: ForgeCall, person: Person, commands: Commands, intent: Intent) -> None:
    """The queue's own API would act as Compass. A comment is the person's, and the queue checks their rights."""
    person.host.locate_comments(person.code.head.ref).post(bodies.key(intent.pk), commands.enqueue)
    _cancel_if_moved(call, person, commands, intent, person.code.head.sha)


def _cancel_if_moved(call: ForgeCall, person: Person, commands: Commands, intent: Intent, seen: str) -> None:
    """A comment cannot name a head, so one that crossed a push is taken back."""
    ref = person.code.head.ref
    try:
        if _read_again(call, person).head.sha == seen:
            return
        person.host.locate_comments(ref).post(bodies.key(intent.pk), commands.cancel)
    except ForgeError as error:
        raise UncertainError(f"{ref} was sent to the queue, but its head could not be confirmed. {error}") from None
    raise HeadMovedError(f"{ref} has moved.")


def _read_again(call: ForgeCall, person: Person) -> Code:
    return person.host.code_of(person.code.head.ref, call.authorize_moved)
