from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from forge import refreshes
from forge.models import PullRequest
from forge.signals import pull_request_observed
from merge_queue.models import MergeQueue
from merge_queue.services import READER, forget_entries

pre_delete.connect(forget_entries, sender=MergeQueue)


@receiver(pull_request_observed)
def read_entry_soon(pull_request: PullRequest, by_queue: bool, **_: Any) -> None:
    queue = MergeQueue.objects.filter(subscription__service=pull_request.service, subscription__repo=pull_request.repo)
    if not by_queue and queue.exists():
        refreshes.request(READER, pull_request.repo, [str(pull_request.number)])
