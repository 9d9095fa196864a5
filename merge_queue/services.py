from collections.abc import Collection
from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from compass.core.errors import FailedPrecondition
from forge import hints
from forge.models import Connection, PullRequest, Service
from forge.models.rows import OPEN
from forge.schemas import NewSubscription
from forge.services import access, rows
from forge.services.news import lock_rows
from forge.signals import pull_request_observed
from merge_queue.models import MergeQueue, ProviderName
from merge_queue.schemas import NewQueue

READER = "merge_queue"


def set_queue(new: NewQueue) -> MergeQueue:
    """Subscribes the repository too. Entries of another provider or branch are forgotten."""
    if new.provider == ProviderName.TRUNK and not Connection.objects.filter(service=Service.TRUNK).exists():
        raise FailedPrecondition(f"The queue of {new.repo} needs a Trunk connection (COMPASS_TRUNK_TOKEN).", "provider")
    lock_rows()  # Before the hint's lock, in the order that a refresh takes them.
    subscription = access.subscribe(NewSubscription(repo=new.repo))
    queue, _ = MergeQueue.objects.get_or_create(
        subscription=subscription, defaults={"provider": new.provider, "branch": new.branch}
    )
    if (queue.provider, queue.branch) != (new.provider, new.branch):
        queue.provider, queue.branch = new.provider, new.branch
        queue.save()
        forget_entries(queue)
    numbers = PullRequest.objects.filter(OPEN, repo=new.repo).values_list("number", flat=True)
    hints.leave(READER, new.repo, [str(number) for number in numbers])
    return queue


def replace_queues(queues: Collection[NewQueue]) -> None:
    MergeQueue.objects.exclude(pk__in=[set_queue(new).pk for new in queues]).delete()


@receiver(pre_delete, sender=MergeQueue)
def forget_entries(instance: MergeQueue, **_: Any) -> None:
    """Nothing would ever end them."""
    queued = PullRequest.objects.filter(OPEN, repo=instance.subscription.repo, queue_entry__isnull=False)
    for pull_request_id in queued.values_list("pk", flat=True):
        rows.set_queue_entry(pull_request_id, None, timezone.now())


@receiver(pull_request_observed)
def read_entry_soon(pull_request: PullRequest, by_queue: bool, **_: Any) -> None:
    if not by_queue and MergeQueue.objects.filter(subscription__repo=pull_request.repo).exists():
        hints.leave(READER, pull_request.repo, [str(pull_request.number)])
