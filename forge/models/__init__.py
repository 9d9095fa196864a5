from forge.models.access import Connection, Grant, Level, Service, Subscription, Watched
from forge.models.calls import AuditEntry, Intent
from forge.models.rows import BranchRules, Issue, PullRequest, RefName, Repository, Row
from forge.models.work import Hint

__all__ = [
    "AuditEntry",
    "BranchRules",
    "Connection",
    "Grant",
    "Hint",
    "Intent",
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
