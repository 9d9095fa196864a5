"""An agent that opens pull requests, and its owner, who merges them while the forge misbehaves too."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field

from tests.chaos.history import Change

MERGE = re.compile(r"PUT /repos/.+/pulls/(\d+)/merge")
MISHAPS = ("reply lost", "double click", "push crosses it", "slow reply", "request lost", "never asked for")
GIVES_UP = "person gives up"
"""Only a poll can then tell Compass what happened, which takes minutes."""


@dataclass
class Merge:
    pull_request: object
    mishap: str
    named: str | None = None
    """The head that the person asked to merge, unless they were told for certain that nothing happened."""
    acknowledged: bool = False
    requests: list = field(default_factory=list)
    """For each that reached the forge: whether it was done already."""


class Merger:
    WORK = "merges"

    def __init__(self, agent, owner, repo, *, patient):
        self.agent, self.owner, self.repo, self.merges, self.handles = agent, owner, repo, {}, [agent.handle]
        self.mishaps = (*MISHAPS, GIVES_UP) if patient else MISHAPS
        repo.fake.inject(self._meddle, times=None, when=lambda request: bool(self._aimed_at(request)))

    @property
    def steps(self):
        return len(self.merges)

    @property
    def history(self):
        pull_requests = [merge.pull_request for merge in self.merges.values()]
        opened = [Change("pull_request_opened", self.agent.handle, each.title) for each in pull_requests]
        merged = [
            Change("pull_request_merged", self.agent.handle, each.title) for each in pull_requests if each.merged_at
        ]
        return opened + merged

    def step(self):
        merge = self._open()
        pull_request = merge.pull_request
        stale = {"ref": pull_request.ref, "head_sha": pull_request.head_sha}
        seen = stale | {"head_sha": pull_request.push()}
        self.owner("POST", "pull-requests/merge", stale, expect=[409])
        self._require_as_asked(merge)
        if merge.mishap == "never asked for":
            self.agent("POST", "pull-requests/merge", seen, expect=[403])
        else:
            self._merge(merge, seen)
        self._require_as_asked(merge)

    def check(self, cluster):
        for merge in self.merges.values():
            self._require_as_asked(merge)
        assert len(self.repo.pull_requests) == len(self.merges)

    def tally(self):
        merged = [merge for merge in self.merges.values() if self._done_by(merge.pull_request)]
        outcomes = Counter(self.WORK + " never acknowledged" * (not merge.acknowledged) for merge in merged)
        return outcomes + Counter({"pull requests rightly left open": len(self.merges) - len(merged)})

    def _aimed_at(self, request):
        """Returns the number of the pull request that this would merge, if any."""
        return int(found[1]) if (found := MERGE.fullmatch(str(request))) else None

    def _done_by(self, pull_request):
        return pull_request.merged_by[0] if pull_request.merged_at else None

    def _open(self):
        branch = f"merge-{self.steps}"
        self.repo.push(branch)
        new = {"repo": self.repo.full_name, "title": branch, "head": branch, "draft": False}
        number = int(self.agent("POST", "forge/pull-requests", new, key=branch)["ref"].rpartition("#")[2])
        self.merges[number] = Merge(self.repo.items[number], self.mishaps[self.steps % len(self.mishaps)])
        return self.merges[number]

    def _merge(self, merge, seen):
        options = {"twice": merge.mishap == "double click", "give_up": merge.mishap == GIVES_UP}
        answer = self.owner.send("POST", "pull-requests/merge", seen, **options)
        expected = {"push crosses it": [409], GIVES_UP: [200, None]}.get(merge.mishap, [200])
        assert answer.status in expected, (merge, answer)
        merge.acknowledged = answer.status == 200
        merge.named = seen["head_sha"] if merge.acknowledged or answer.in_doubt else None

    def _meddle(self, call):
        """Stands between Compass and the forge's route that merges."""
        merge = self.merges[self._aimed_at(call.request)]
        merge.requests.append(bool(self._done_by(merge.pull_request)))
        mishap = merge.mishap if len(merge.requests) == 1 else None
        if mishap == "request lost":
            return None
        if mishap == "push crosses it":
            merge.pull_request.push()
        reply = call.answer()
        if mishap in ("slow reply", GIVES_UP):
            time.sleep(2)  # Time for a fault to fall between the merge and Compass's record of it.
        return None if mishap == "reply lost" else reply

    def _require_as_asked(self, merge):
        pull_request, by = merge.pull_request, self._done_by(merge.pull_request)
        assert not any(merge.requests), f"It was sent again once merged: {merge}"
        assert by or not merge.acknowledged, f"An acknowledged merge did not happen: {merge}"
        if by:
            assert merge.named, f"It was merged unasked: {merge}"
            assert pull_request.head_sha == merge.named, f"It was merged at a head that nobody named: {merge}"
            assert by == self.owner.handle
