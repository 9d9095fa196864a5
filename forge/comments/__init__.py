"""Top-level comments on issues and pull requests, written as Compass's own identity."""

from compass.refs import Ref
from forge import connections
from forge.comments.comment import LARGEST_BODY_BYTES, Comment, CommentGoneError
from forge.comments.github import GitHubComments
from forge.comments.linear import LinearComments

__all__ = ["LARGEST_BODY_BYTES", "Comment", "CommentGoneError", "Comments", "GitHubComments", "LinearComments", "on"]

Comments = GitHubComments | LinearComments


def on(tenant_id: int, ref: Ref) -> Comments:
    """Asks the forge where that issue is now. Check modes and grants against the result's `ref`."""
    if ref.on_github:
        return GitHubComments.locate(connections.github(tenant_id), ref)
    return LinearComments.locate(connections.linear(tenant_id), ref)
