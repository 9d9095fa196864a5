"""Tells agents what has happened to their pull requests and issues, and keeps what they have yet to hear true."""

from collections.abc import Sequence

from compass.accounts.models import Account
from compass.comms import notices
from compass.comms.models import Cause, Notice, NoticeKind
from forge import events
from forge.events import Change, Changed, Event, Remarked, Voice
from forge.models import PullRequest, Row
from forge.observations import RemarkKind
from forge.services import rows

CHANGES = {
    Change.CHECKS_FAILED: "a check failed",
    Change.CONFLICTS: "it has conflicts",
    Change.BEHIND: "it is approved, but must be brought up to date with its base",
    Change.QUEUE_FAILED: "it failed in the merge queue",
    Change.QUEUE_REMOVED: "it was removed from the merge queue",
    Change.MERGED: "it was merged",
    Change.CLOSED: "it was closed without merging",
    Change.REOPENED: "it was reopened",
    Change.DONE: "it was completed",
    Change.CANCELLED: "it was cancelled",
}
VERDICTS = {"approved": "approved it", "changes_requested": "asked for changes"}
REMARKS = {
    RemarkKind.REVIEW: "reviewed it",
    RemarkKind.THREAD: "began a thread",
    RemarkKind.REPLY: "replied in a thread",
    RemarkKind.COMMENT: "commented",
}
SPEAKERS = {
    Voice.PERSON: "a person",
    Voice.BOT: "a bot",
    Voice.OUTSIDER: "someone who cannot push",
    Voice.UNKNOWN: "someone",
}
"""A login is anyone's choice of words, so it stays inside the fence."""
CAUSES = {Voice.PERSON: Cause.PERSON, Voice.AGENT: Cause.AGENT}
ENDINGS = (Change.CLOSED, Change.DONE, Change.CANCELLED)


def tell(row: Row, before: Row, happened: Sequence[Event], agents: Sequence[Account]) -> None:
    outdated: set[str] = {*events.outdated(before, row)}
    if isinstance(row, PullRequest):
        outdated |= {_review_key(id) for id in events.dismissed(row)}
    gate, reason = (row.gate, row.gate_reason) if isinstance(row, PullRequest) else ("", "")
    unheard = notices.restate(before.ref, row.ref, gate, reason, withdraw=outdated)

    fails_again = any(_is(event, Change.CHECKS_FAILED) for event in happened)
    if isinstance(row, PullRequest) and not fails_again and any(key == Change.CHECKS_FAILED for _, key in unheard):
        rows.forget_failure(row)
    never_knew_it_ended = {agent_id for agent_id, key in unheard if key in ENDINGS}
    kind = NoticeKind.PULL_REQUEST if isinstance(row, PullRequest) else NoticeKind.ISSUE
    notices.queue(
        [
            Notice(agent=agent, kind=kind, ref=row.ref, gate=gate, reason=reason, **_fields(event))
            for agent in agents
            for event in happened
            if _agent_behind(event) != agent.handle
            if not (_is(event, Change.REOPENED) and agent.pk in never_knew_it_ended)
        ]
    )


def _is(event: Event, change: Change) -> bool:
    return isinstance(event, Changed) and event.change == change


def _fields(event: Event) -> dict[str, object]:
    return _of_change(event) if isinstance(event, Changed) else _of_remark(event)


def _of_change(event: Changed) -> dict[str, object]:
    return {
        "key": event.change.value,
        "sentence": CHANGES[event.change] + (f" by the agent @{event.agent}" if event.agent else ""),
        "cause": Cause.AGENT if event.agent else Cause.FORGE,
        "text": event.detail,
    }


def _of_remark(event: Remarked) -> dict[str, object]:
    speaker = SPEAKERS.get(event.voice) or f"the agent @{event.author}"
    return {
        "key": _review_key(event.id) if event.verdict else "",
        "sentence": f"{speaker} {VERDICTS.get(event.verdict) or REMARKS[event.kind]}",
        "cause": CAUSES.get(event.voice, Cause.FORGE),
        "author": event.author,
        "text": f"{event.place}\n{event.text}" if event.place else event.text,
        # Previews and coverage reports are posted on every pull request, and anyone can comment on a public one.
        "wakes": event.voice in CAUSES or event.kind != RemarkKind.COMMENT,
    }


def _agent_behind(event: Event) -> str:
    if isinstance(event, Changed):
        return event.agent
    return event.author if event.voice == Voice.AGENT else ""


def _review_key(id: str) -> str:
    return f"review {id}"
