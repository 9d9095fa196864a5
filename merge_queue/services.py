from collections.abc import Collection
from typing import Any

from django.utils import timezone

from compass.core.errors import FailedPrecondition
from forge import refreshes
from forge.models import Connection, Subscription
from forge.models.rows import OPEN
from forge.providers import registry
from forge.schemas import NewSubscription
from forge.services import access, rows
from forge.services.changes import lock_rows
from merge_queue.models import MergeQueue
from merge_queue.providers.registry import KINDS
from merge_queue.schemas import NewQueue

READER = "merge_queue"


def set_queue(new: NewQueue) -> MergeQueue:
    """Subscribes the repository too. Entries of another provider or branch are forgotten."""
    lock_rows()  # Before the pending refresh's lock, in the order that a refresh takes them.
    subscription = access.subscribe(NewSubscription(repo=new.repo, service=KINDS[new.provider].code_host))
    if not Connection.objects.filter(service=new.provider).exists():
        provider = registry.PROVIDERS[new.provider]
        needed = f"a {provider.service.label} connection (in Settings, or by {provider.token_variable})"
        raise FailedPrecondition(f"The queue of {new.repo} needs {needed}.", "provider")
    queue, _ = MergeQueue.objects.get_or_create(
        subscription=subscription, defaults={"provider": new.provider, "branch": new.branch}
    )
    if (queue.provider, queue.branch) != (new.provider, new.branch):
        queue.provider, queue.branch = new.provider, new.branch
        queue.save()
        forget_entries(queue)
    numbers = queue.pull_requests().filter(OPEN).values_list("number", flat=True)
    refreshes.request(READER, new.repo, [str(number) for number in numbers])
    return queue


def remove_queue(subscription: Subscription) -> None:
    lock_rows()
    MergeQueue.objects.filter(subscription=subscription).delete()


def replace_queues(queues: Collection[NewQueue]) -> None:
    MergeQueue.objects.exclude(pk__in=[set_queue(new).pk for new in queues]).delete()


def forget_entries(instance: MergeQueue, **_: Any) -> None:
    """Clears the entries of a queue that is changed or deleted, since nothing would update them again."""
    queued = instance.pull_requests().filter(OPEN, queue_entry__isnull=False)
    for pull_request_id in queued.values_list("pk", flat=True):
        rows.set_queue_entry(pull_request_id, None, timezone.now())
