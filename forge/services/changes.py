"""The lock that writers of stored rows take, and the event and signal that follow each write."""

from collections.abc import Sequence

from compass.core import events
from compass.core.tenancy import lock
from forge.events import Event, changes
from forge.grants import users_who_may_read
from forge.models import Issue, PullRequest, Row
from forge.signals import events_observed, issue_observed, pull_request_observed

BOOKKEEPING = ("observed_at", "queue_observed_at", "fingerprint")


def lock_rows() -> None:
    """One lock for all of a tenant's rows, as a rename touches many. No reader and no board write takes it."""
    lock("forge rows")


def announce(
    row: Row, before: Row | None, *, by_queue: bool = False, since: Row | None = None, remarks: Sequence[Event] = ()
) -> None:
    """`since` stands in for `before` at the first sight of a row whose history is all news."""
    columns = [field.attname for field in row._meta.concrete_fields if field.name not in BOOKKEEPING]
    changed = before is None or any(getattr(row, column) != getattr(before, column) for column in columns)
    if changed:
        events.publish("forge_changed", to=users_who_may_read, subject=f"{row.service} {row.repo}", ref=row.ref)
    if isinstance(row, PullRequest):
        pull_request_observed.send(PullRequest, pull_request=row, before=before, changed=changed, by_queue=by_queue)
    else:
        issue_observed.send(Issue, issue=row, before=before, changed=changed)
    if (changed or remarks) and (earlier := before or since):
        events_observed.send(type(row), row=row, before=earlier, events=[*remarks, *changes(earlier, row)])
