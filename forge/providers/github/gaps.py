"""Works out which parts of a pull request are missing from a reply that has both data and errors."""

from dataclasses import dataclass, field, replace

from compass.refs import Ref
from forge.observations import Part, PullRequestObservation
from forge.providers.errors import NotFoundError
from forge.providers.github import payloads
from forge.providers.github.api import MISSING_PERMISSION, error_path, graphql_failure
from forge.providers.replies import Reply, dig

PART_OF_FIELD = {
    "statusCheckRollup": Part.CHECKS,
    "reviews": Part.REVIEWS,
    "reviewDecision": Part.REVIEWS,
    "timelineItems": Part.REVIEWS,
    "reviewThreads": Part.THREADS,
    "closingIssuesReferences": Part.CLOSES,
}
PART_OF_LIST = {"checks": Part.CHECKS, "reviews": Part.REVIEWS, "events": Part.REVIEWS, "threads": Part.THREADS}
DETAILS = ("app", "workflowRun", "resolvedBy")
"""Fields inside a part, without which the rest of it still holds."""
SUMMARY_FIELDS = ("checkSummary", "reviewCount", "commentCount", "resolutions", "lastEvent", "lastComments")
"""The gate does not depend on them."""
OPTIONAL_FIELDS = ("headRepository", "stack", "author", "labels")
"""A refusal of one leaves it empty. Another failure spoils the reading, so as not to erase what is stored."""


@dataclass
class Gaps:
    ref: Ref
    unreadable: dict[Part, str] = field(default_factory=dict)
    worth_retrying: bool = False

    def note_errors(self, reply: Reply, key: str) -> None:
        """Takes in the errors under the item at `key`. Raises for one that leaves nothing to trust."""
        for error in reply.graphql_errors:
            path, refused = error_path(error), error.get("type") in MISSING_PERMISSION
            if path[:2] not in ([], ["repository", key]):
                continue
            if len(path) == 2 and error.get("type") == "NOT_FOUND":
                raise NotFoundError(f"GitHub has no {self.ref}.")
            name = str(path[2]) if len(path) > 2 else ""
            known = name in PART_OF_FIELD or name in SUMMARY_FIELDS or (refused and name in OPTIONAL_FIELDS)
            if not known or dig(reply.json, "data", "repository", key) is None:
                raise graphql_failure(reply, error)
            self.worth_retrying |= not refused
            if name in PART_OF_FIELD and not any(detail in path for detail in DETAILS):
                why = "Compass has no permission to read them" if refused else "GitHub failed to give them"
                self.unreadable.setdefault(PART_OF_FIELD[name], why)

    def note_nulls(self, pull_request: payloads.PullRequest) -> None:
        """A null that no error explains must not pass for, say, a pull request with one check fewer."""
        pages = pull_request.pages()
        for name, part in PART_OF_LIST.items():
            expected = part != Part.CHECKS or pull_request.status_check_rollup is not None
            broken = None in pages[name].nodes if name in pages else expected
            if broken and part not in self.unreadable:
                self.unreadable[part], self.worth_retrying = "GitHub sent some that Compass cannot read", True

    def mark(self, seen: PullRequestObservation) -> PullRequestObservation:
        """An empty fingerprint matches none, so the next sweep reads the pull request again."""
        return replace(seen, unreadable=self.unreadable, fingerprint="" if self.worth_retrying else seen.fingerprint)
