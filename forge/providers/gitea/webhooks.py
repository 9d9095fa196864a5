"""Works out what a Gitea webhook is about."""

from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from forge.providers.replies import Lenient, Number, RepoName, decode_webhook
from forge.providers.types import WebhookSubject


class _Repository(BaseModel):
    id: int
    full_name: RepoName


class _Item(BaseModel):
    number: Number


class _Payload(BaseModel):
    repository: _Repository
    pull_request: Lenient[_Item] = None
    issue: Lenient[_Item] = None
    sha: Lenient[Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]] = None
    ref: Lenient[Annotated[str, Field(pattern=r"^refs/heads/[^\x00]+$")]] = None


def parse(event: str, body: bytes) -> WebhookSubject | None:
    try:
        payload = _Payload.model_validate(decode_webhook(body))
    except ValidationError:
        return None
    subject = WebhookSubject(payload.repository.full_name, str(payload.repository.id))
    if item := payload.pull_request or payload.issue:  # Each kind of review and edit is an event with its own name.
        return subject._replace(number=item.number)
    match event:
        case "status":
            return subject._replace(commit=payload.sha or "")
        case "push":
            return subject._replace(pushed_branch=(payload.ref or "").removeprefix("refs/heads/"))
        case "repository":
            return subject._replace(whole_repository=True)
    return None
