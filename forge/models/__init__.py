from forge.models.access import Connection, Grant, HealthTracked, Level, SeededAddress, Service, Subscription
from forge.models.calls import AuditEntry, Intent
from forge.models.github_apps import GitHubApp
from forge.models.identities import ForgeIdentity
from forge.models.rows import BranchRules, Issue, PullRequest, RefName, Repository, Row
from forge.models.work import PendingRefresh

__all__ = [
    "AuditEntry",
    "BranchRules",
    "Connection",
    "ForgeIdentity",
    "GitHubApp",
    "Grant",
    "HealthTracked",
    "Intent",
    "Issue",
    "Level",
    "PendingRefresh",
    "PullRequest",
    "RefName",
    "Repository",
    "Row",
    "SeededAddress",
    "Service",
    "Subscription",
]
