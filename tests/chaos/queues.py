"""Like `Merger`, for repositories whose pull requests go into a queue. They stay there, since no queue runs."""

import re

from tests.chaos.merges import Merger


class GitHubEnqueuer(Merger):
    WORK = "entries in GitHub's queue"

    def _aimed_at(self, request):
        if request.operation != "Enqueue":
            return None
        return next(
            n for n, each in self.merges.items() if each.pull_request.node_id == request.json["variables"]["id"]
        )

    def _done_by(self, pull_request):
        return pull_request.queue_entry and pull_request.queue_entry.enqueuer.login


class TrunkEnqueuer(Merger):
    """A comment names no head, so one that a push crosses must be followed by another that takes it back."""

    WORK = "entries in Trunk's queue"

    def _aimed_at(self, request):
        posted = re.fullmatch(rf"POST /repos/{self.repo.full_name}/issues/(\d+)/comments", str(request))
        return int(posted[1]) if posted and request.json["body"] == "/trunk merge" else None

    def _done_by(self, pull_request):
        last = pull_request.comments[-1] if pull_request.comments else None
        return last.author.login if last and last.body == "/trunk merge" else None
