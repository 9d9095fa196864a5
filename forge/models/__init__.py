from forge.models.access import Connection, Grant, Level, Service, Subscription, Watched
from forge.models.rows import BranchRules, Issue, PullRequest, RefName, Repository, Row
from forge.models.work import Hint

__all__ = [
    "BranchRules",
    "Connection",
    "Grant",
    "Hint",
    "Issue",
    "Level",
    "PullRequest",
    "RefName",
    "Repository",
    "Row",
    "Service",
    "Subscription",
    "Watched",
]
