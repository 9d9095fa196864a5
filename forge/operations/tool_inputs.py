"""The inputs of the reading tools whose results can come in parts. Their routes send everything at once."""

from compass.core.schemas import InParts
from forge.operations.inputs import CommentListQuery, FileListQuery, IssueListQuery, ItemQuery, PullRequestListQuery


class ToolPullRequest(InParts, ItemQuery):
    pass


class ToolIssueList(InParts, IssueListQuery):
    pass


class ToolPullRequestList(InParts, PullRequestListQuery):
    pass


class ToolFileList(InParts, FileListQuery):
    pass


class ToolCommentList(InParts, CommentListQuery):
    pass
