"""A pull request's reviews, and the threads that their comments form."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import AwareDatetime, Field

from forge import observations
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import Authored, User

STATES = {"APPROVED": "approved", "REQUEST_CHANGES": "changes_requested", "COMMENT": "commented"}
"""Those of a submitted review. Gitea also lists requests for a review, and the caller's own unsent one."""


class Review(Authored):
    html_url: str = Field(pattern=r"^(https?://\S+)?$")
    created_at: AwareDatetime = Field(alias="submitted_at")
    state: str
    commit_id: str
    stale: bool
    """The changes of the pull request are no longer those that were reviewed."""
    official: bool
    """It is the reviewer's latest word, and the base branch's rules count that reviewer."""
    dismissed: bool
    comments_count: int

    @property
    def post_id(self) -> str:
        """A tool takes the id of a review or of a thread in one field, and Gitea numbers each from 1."""
        return f"review-{self.id}"

    def observation(self) -> observations.Review:
        return observations.Review(
            id=self.post_id,
            author=self.author or None,
            state="dismissed" if self.dismissed else STATES[self.state],
            commit=self.commit_id or None,
            submitted_at=self.created_at,
            is_bot=self.is_bot,
            can_push=self.official,
        )


class LineComment(Authored):
    path: str
    position: int
    original_position: int
    """The line, for a comment on one that the pull request removes."""
    resolver: User | None

    @property
    def reply_marker(self) -> str:
        """Ends a reply to this comment that was sent through the API, which files it under a review of its own."""
        return f"<!-- compass:reply-to {self.id} -->"

    def thread(self) -> observations.Thread:
        """Returns the thread that this comment starts."""
        resolver = self.resolver.login if self.resolver else None
        return observations.Thread(id=self.post_id, path=self.path, resolved=bool(resolver), resolved_by=resolver)


def read(api: GiteaApi, pull_path: str) -> list[Review]:
    return sorted(api.every(Review, f"{pull_path}/reviews"), key=lambda review: review.id)


def submitted(reviews: Iterable[Review]) -> list[Review]:
    return [review for review in reviews if review.state in STATES]


def threads(api: GiteaApi, pull_path: str, reviews: Iterable[Review]) -> list[list[LineComment]]:
    """Returns each thread's comments, oldest first. Gitea files a reply under the review and the line that it is on."""
    found: dict[object, list[LineComment]] = defaultdict(list)
    by_marker: dict[str, object] = {}
    for review in submitted(reviews):
        comments = (
            api.unpaged(LineComment, f"{pull_path}/reviews/{review.id}/comments") if review.comments_count else []
        )
        for comment in sorted(comments, key=lambda comment: comment.id):
            place = review.id, comment.path, comment.position, comment.original_position
            key = by_marker[comment.reply_marker] = by_marker.get(comment.body.rstrip().rpartition("\n")[2], place)
            found[key].append(comment)
    return list(found.values())
