"""Turns a code host's webhook into a pending refresh."""

from django.http import HttpRequest

from compass.refs import Ref
from forge import refreshes
from forge.models import PullRequest, Repository, Subscription
from forge.models.rows import OPEN
from forge.providers.base import CodeHostProvider
from forge.providers.types import WebhookSubject
from forge.selectors import row_on
from forge.services import access
from forge.sync.repositories import SURVEY


def handle(provider: CodeHostProvider, request: HttpRequest) -> None:
    if (subject := provider.parse_webhook(request.headers, request.body)) is None:
        return
    if subject.access_changed:
        access.retry_failing()
    else:
        _request_refresh(provider.service, subject)


def _request_refresh(service: str, subject: WebhookSubject) -> None:
    repository = Repository.objects.filter(service=service, forge_id=subject.repo_id).first()
    repo = repository.name if repository else subject.repo
    subscribed = Subscription.objects.filter(service=service, repo__in=[repo, subject.repo]).exists()
    if not (subscribed or repository):
        return
    targets = []
    if subject.number and (subscribed or row_on(service, Ref(repo, subject.number))):
        targets.append(str(subject.number))
    if subject.commit:
        targets.append(f"@{subject.commit}")
    based_on_it = PullRequest.objects.filter(OPEN, service=service, repo=repo, base_branch=subject.pushed_branch)
    if subscribed and (subject.whole_repository or (subject.pushed_branch and based_on_it.exists())):
        targets.append(SURVEY)
    refreshes.request(service, repo, targets)
