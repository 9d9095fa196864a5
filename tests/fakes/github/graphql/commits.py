"""Commits and their checks as GraphQL objects."""

from collections import Counter
from functools import partial
from typing import Any

from tests.fakes.clock import iso_seconds
from tests.fakes.github import rules
from tests.fakes.github.checks import FAILING, PASSING, CheckRun, Commit, Status
from tests.fakes.github.graphql.viewer import Viewer, unresolved
from tests.fakes.github.ids import node_id
from tests.fakes.github.pull_request import PullRequest
from tests.fakes.graph.executor import FieldError, Node
from tests.fakes.graph.relay import connection

STATUS_STATES = ("error", "expected", "failure", "pending", "success")
RUN_STATES = sorted(
    {*PASSING, *FAILING, "stale", "completed", "in_progress", "pending", "queued", "waiting"} - {"error"}
)


def pull_request_fields(viewer: Viewer, pr: PullRequest) -> Node:
    def entry(each: Commit) -> Node:
        viewer.require("contents")
        return {"__typename": "PullRequestCommit", "id": node_id("PURC", each.sha), "commit": commit(viewer, each)}

    return {
        "commits": partial(connection, "PullRequestCommit", pr.commits, entry),
        "statusCheckRollup": partial(_rollup, viewer, pr.head_commit),
    }


def commit(viewer: Viewer, commit: Commit | None) -> Node | None:
    return commit and {
        "__typename": "Commit",
        "id": node_id("C", commit.sha),
        "oid": commit.sha,
        "committedDate": iso_seconds(commit.committed_at),
        "statusCheckRollup": partial(_rollup, viewer, commit),
        "status": partial(_statuses, viewer, commit),
    }


def _rollup(viewer: Viewer, head: Commit) -> Node | None:
    """Null until something reports. A required check that has not reported is simply missing."""
    if not head.contexts:
        return None
    return {
        "__typename": "StatusCheckRollup",
        "id": node_id("SCR", head.sha),
        "state": head.rollup.upper(),
        "commit": partial(commit, viewer, head),
        "contexts": partial(_contexts, viewer, head),
    }


def _contexts(viewer: Viewer, head: Commit, **paging: Any) -> Node:
    def render(context: CheckRun | Status) -> Node:
        return _check_run(viewer, context) if isinstance(context, CheckRun) else _status(viewer, context)

    return connection("StatusCheckRollupContext", head.contexts, render, **paging) | {
        "checkRunCount": len(head.runs),
        "checkRunCountsByState": _counts("CheckRunStateCount", RUN_STATES, head.runs),
        "statusContextCount": len(head.statuses),
        "statusContextCountsByState": _counts("StatusContextStateCount", STATUS_STATES, head.statuses.values()),
    }


def _counts(kind: str, states: Any, contexts: Any) -> list[Node]:
    counts = Counter("pending" if context.result == "requested" else context.result for context in contexts)
    return [{"__typename": kind, "state": state.upper(), "count": counts[state]} for state in states]


def _check_run(viewer: Viewer, run: CheckRun) -> Node:
    viewer.require("checks")
    app_id = viewer.github.app_id(run.app)
    return {
        "__typename": "CheckRun",
        "id": run.node_id,
        "databaseId": run.id,
        "name": run.name,
        "status": run.status.upper(),
        "conclusion": run.conclusion and run.conclusion.upper(),
        "startedAt": iso_seconds(run.started_at),
        "completedAt": iso_seconds(run.completed_at),
        "detailsUrl": run.details_url,
        "isRequired": partial(_is_required, run),
        "checkSuite": {
            "__typename": "CheckSuite",
            "id": node_id("CS", run.suite_id),
            "databaseId": run.suite_id,
            "app": {"__typename": "App", "id": node_id("A", app_id), "databaseId": app_id, "slug": run.app},
            "workflowRun": run.workflow and partial(_workflow_run, viewer, run),
        },
    }


def _workflow_run(viewer: Viewer, run: CheckRun) -> Node:
    viewer.require("actions")
    return {
        "__typename": "WorkflowRun",
        "id": node_id("WFR", run.suite_id),
        "databaseId": run.suite_id,
        "event": run.event,
        "workflow": {"__typename": "Workflow", "id": node_id("W", run.workflow_file), "name": run.workflow},
    }


def _statuses(viewer: Viewer, head: Commit) -> Node | None:
    if not head.statuses:
        return None
    viewer.require("statuses")
    return {"__typename": "Status", "contexts": [_status(viewer, status) for status in head.statuses.values()]}


def _status(viewer: Viewer, status: Status) -> Node:
    viewer.require("statuses")
    return {
        "__typename": "StatusContext",
        "id": node_id("SC", status.id),
        "context": status.name,
        "state": status.result.upper(),
        "description": None,
        "createdAt": iso_seconds(status.created_at),
        "targetUrl": status.target_url,
        "isRequired": partial(_is_required, status),
    }


def _is_required(context: CheckRun | Status, pullRequestNumber: int | None = None, pullRequestId: str | None = None):
    # The schema makes both arguments optional, but a commit can be in several pull requests.
    if pullRequestNumber is None and pullRequestId is None:
        raise FieldError("A pull request ID or pull request number is required.", type="UNPROCESSABLE", non_null=True)
    for pr in context.commit.repo.pull_requests:
        if pr.number == pullRequestNumber or pr.node_id == pullRequestId:
            return rules.is_required(pr, context)
    raise unresolved("a PullRequest", non_null=True)
