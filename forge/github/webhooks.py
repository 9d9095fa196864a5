"""Works out what a GitHub webhook is about. Nothing that it says of that object's state is used."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from django.http import HttpRequest

from forge import hints, webhooks
from forge.clients.github.shapes import LARGEST_NUMBER
from forge.clients.replies import dig
from forge.github.sweep import SURVEY
from forge.models import PullRequest, RefName, Repository, Service, Subscription
from forge.models.rows import OPEN
from forge.services import access

INSTALLATION_EVENTS = ("installation", "installation_repositories", "installation_target")


class Subject(NamedTuple):
    repo: str
    repo_id: str
    number: int | None = None
    commit: str = ""
    pushed_branch: str = ""
    whole: bool = False


@webhooks.receiver(Service.GITHUB, signature_header="X-Hub-Signature-256", prefix="sha256=")
def receive(request: HttpRequest) -> None:
    event, body = request.headers.get("X-GitHub-Event", ""), request.body
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    payload = webhooks.decode(body)
    if event in INSTALLATION_EVENTS:
        access.retry_failing()
    elif subject := subject_of(event, payload):
        _leave_hint(subject)


def subject_of(event: str, payload: Any) -> Subject | None:
    name, repo_id = dig(payload, "repository", "full_name"), dig(payload, "repository", "id")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}/[A-Za-z0-9_.-]{1,100}", name):
        return None
    subject = Subject(name.lower(), str(repo_id) if isinstance(repo_id, int) else "")
    match event:
        case "pull_request" | "pull_request_review" | "pull_request_review_thread":
            return subject._replace(number=_number(dig(payload, "pull_request", "number")))
        case "issues" | "issue_comment":
            return subject._replace(number=_number(dig(payload, "issue", "number")))
        case "check_run" | "check_suite":
            # Its list of pull requests leaves out those from forks, so the commit is the better clue.
            return subject._replace(commit=_text(dig(payload, event, "head_sha"), "[0-9a-f]{40,64}"))
        case "status":
            return subject._replace(commit=_text(dig(payload, "sha"), "[0-9a-f]{40,64}"))
        case "push":
            branch = _text(dig(payload, "ref"), "refs/heads/[^\0\ud800-\udfff]+").removeprefix("refs/heads/")
            return subject._replace(pushed_branch=branch)
        case "repository":
            return subject._replace(whole=True)
    return None


def _leave_hint(subject: Subject) -> None:
    repository = Repository.objects.filter(service=Service.GITHUB, forge_id=subject.repo_id).first()
    repo = repository.name if repository else subject.repo
    subscribed = Subscription.objects.filter(repo__in=[repo, subject.repo]).exists()
    if not (subscribed or repository):
        return
    targets = []
    if subject.number and (subscribed or RefName.objects.filter(ref=f"{repo}#{subject.number}").exists()):
        targets.append(str(subject.number))
    if subject.commit:
        targets.append(f"@{subject.commit}")
    base = PullRequest.objects.filter(OPEN, repo=repo, base_branch=subject.pushed_branch)
    if subscribed and (subject.whole or (subject.pushed_branch and base.exists())):
        targets.append(SURVEY)
    hints.leave(Service.GITHUB, repo, targets)


def _number(value: Any) -> int | None:
    return value if type(value) is int and 1 <= value <= LARGEST_NUMBER else None


def _text(value: Any, pattern: str) -> str:
    return value if isinstance(value, str) and re.fullmatch(pattern, value) else ""
