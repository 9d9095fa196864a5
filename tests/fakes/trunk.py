"""Trunk's merge queue API, version 1."""

import secrets
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from tests.fakes.clock import iso_millis, now
from tests.fakes.routing import Routes
from tests.fakes.server import FakeServer, change
from tests.fakes.wire import RefusalError, Reply, Request, json_reply, text_reply

FINAL_STATES = ("merged", "failed", "cancelled")
BATCH_LIMIT = 50

routes = Routes()


@dataclass(eq=False)
class Queue:
    fake: "FakeTrunk" = field(repr=False)
    branch: str
    records: dict[int, dict[str, Any]] = field(default_factory=dict)

    @change
    def set(self, number: int, state: str | None, *, sha: str | None = None, submitted: bool | None = None) -> dict:
        """Returns the record, which a test may edit. It keeps its last `sha`, and `state=None` omits the state."""
        previous = self.records.get(number, {"id": str(uuid4()), "prSha": secrets.token_hex(20)})
        self.records[number] = {
            "id": previous["id"],
            **({"state": state} if state else {}),
            "stateChangedAt": iso_millis(now()),
            "isCurrentlySubmittedToQueue": state not in FINAL_STATES if submitted is None else submitted,
            "prNumber": number,
            "prSha": sha or previous["prSha"],
            "prTitle": f"Pull request {number}",
            "prBaseBranch": self.branch,
            "prAuthor": "dev",
            "priorityValue": 100,
            "priorityName": "medium",
            "skipTheLine": False,
            "forceEnqueued": False,
        }
        return self.records[number]

    @change
    def forget(self, number: int) -> None:
        del self.records[number]


class FakeTrunk(FakeServer):
    def __init__(self) -> None:
        super().__init__()
        self.token = secrets.token_hex(20)
        self.has_batch_endpoint = True
        self.queues: dict[tuple[str, str, str], Queue] = {}

    @property
    def api_url(self) -> str:
        return f"{self.url}/v1"

    def add_queue(self, repo: str, branch: str = "main", *, host: str = "github.com") -> Queue:
        return self.queues.setdefault((host, repo.lower(), branch), Queue(self, branch))

    def handle(self, request: Request) -> Reply:
        handler, _ = routes.find(request.method, request.path)
        if request.headers["x-api-token"] != self.token:
            return text_reply("Unauthorized", 401)
        return handler(self, request.json)


@routes.add("POST", "/v1/getSubmittedPullRequest")
def get_one(trunk: FakeTrunk, body: Any) -> Reply:
    number = _member(_member(body, "pr", dict), "number", int)
    record = _queue(trunk, body).records.get(number)
    return json_reply(record) if record else text_reply("Pull request not found", 404)


@routes.add("POST", "/v1/getSubmittedPullRequests")
def get_many(trunk: FakeTrunk, body: Any) -> Reply:
    if not trunk.has_batch_endpoint:
        return text_reply("Not Found", 404)
    numbers = [_member(pr, "number", int) for pr in _member(body, "prs", list)]
    if not 1 <= len(numbers) <= BATCH_LIMIT:
        return text_reply(f"prs must hold between 1 and {BATCH_LIMIT} pull requests", 400)
    records = _queue(trunk, body).records
    return json_reply(
        {
            "pullRequests": [records[number] for number in numbers if number in records],
            "notFound": [{"number": number} for number in numbers if number not in records],
        }
    )


def _queue(trunk: FakeTrunk, body: Any) -> Queue:
    host, owner, name = (_member(_member(body, "repo", dict), part, str) for part in ("host", "owner", "name"))
    queue = trunk.queues.get((host, f"{owner}/{name}".lower(), _member(body, "targetBranch", str)))
    if queue is None:
        raise RefusalError(text_reply("Merge queue not found", 404))
    return queue


def _member(value: Any, name: str, expected: type) -> Any:
    if not isinstance(value, dict) or not isinstance(value.get(name), expected):
        raise RefusalError(text_reply(f"{name} is missing or invalid", 400))
    return value[name]
