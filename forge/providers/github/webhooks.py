"""Works out what a GitHub webhook is about."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from forge.providers.replies import decode_webhook, dig
from forge.providers.types import LARGEST_NUMBER, WebhookSubject

INSTALLATION_EVENTS = ("installation", "installation_repositories", "installation_target")


def parse(headers: Mapping[str, str], body: bytes) -> WebhookSubject | None:
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    event, payload = headers.get("X-GitHub-Event", ""), decode_webhook(body)
    return WebhookSubject(access_changed=True) if event in INSTALLATION_EVENTS else subject_of(event, payload)


def subject_of(event: str, payload: Any) -> WebhookSubject | None:
    name, repo_id = dig(payload, "repository", "full_name"), dig(payload, "repository", "id")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}/[A-Za-z0-9_.-]{1,100}", name):
        return None
    subject = WebhookSubject(name.lower(), str(repo_id) if isinstance(repo_id, int) else "")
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
            return subject._replace(whole_repository=True)
    return None


def _number(value: Any) -> int | None:
    return value if type(value) is int and 1 <= value <= LARGEST_NUMBER else None


def _text(value: Any, pattern: str) -> str:
    return value if isinstance(value, str) and re.fullmatch(pattern, value) else ""
