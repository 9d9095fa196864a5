"""GitHub's webhook payloads, cut down to the members that say what an event is about, and their signatures."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from tests.fakes.clock import iso_seconds
from tests.fakes.outbox import Delivery, Signed, hex_signature

if TYPE_CHECKING:
    from tests.fakes.github.accounts import Account, Installation
    from tests.fakes.github.checks import CheckRun, Commit, Status
    from tests.fakes.github.issue import Issue
    from tests.fakes.github.pull_request import PullRequest
    from tests.fakes.github.repository import Repository
    from tests.fakes.github.reviews import Review, Thread
    from tests.fakes.github.server import FakeGitHub

Json = dict[str, Any]


class GitHubDelivery(Delivery):
    def signed(self, secret: str, *, form: bool = False) -> Signed:
        """A hook without a secret sends no signature."""
        text = json.dumps(self.payload)
        body = (urlencode({"payload": text}) if form else text).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
            "User-Agent": "GitHub-Hookshot/fake",
            "X-GitHub-Delivery": self.id,
            "X-GitHub-Event": self.event,
        }
        if secret:
            headers["X-Hub-Signature-256"] = f"sha256={hex_signature(secret, body)}"
        return Signed(headers, body)


def ping(github: FakeGitHub) -> None:
    github.outbox.add(GitHubDelivery("ping", {"zen": "Small steps.", "hook_id": 1, "hook": {"id": 1, "type": "App"}}))


def pull_request(pr: PullRequest, action: str, **details: Any) -> None:
    full = _pull_request(pr) | {"merged": bool(pr.merged_at), "mergeable": None, "mergeable_state": "unknown"}
    _send(pr.repo, "pull_request", action=action, number=pr.number, pull_request=full, **details)


def review(review: Review, action: str) -> None:
    shape = {
        "id": review.id,
        "node_id": review.node_id,
        "user": _account(review.author),
        "state": review.state,
        "body": review.body or None,
        "commit_id": review.commit and review.commit.sha,
        "submitted_at": iso_seconds(review.submitted_at),
    }
    _send(review.pr.repo, "pull_request_review", action=action, review=shape, pull_request=_pull_request(review.pr))


def thread(thread: Thread, action: str) -> None:
    comments = [{"id": each.id, "node_id": each.node_id, "body": each.body} for each in thread.comments]
    shape, pr = {"node_id": thread.node_id, "comments": comments}, thread.pr
    _send(pr.repo, "pull_request_review_thread", action=action, thread=shape, pull_request=_pull_request(pr))


def check_run(run: CheckRun, action: str) -> None:
    shape = _about_commit(run) | {
        "id": run.id,
        "node_id": run.node_id,
        "name": run.name,
        "status": run.status,
        "conclusion": run.conclusion,
        "details_url": run.details_url,
        "check_suite": _about_commit(run) | {"id": run.suite_id},
    }
    _send(run.commit.repo, "check_run", action=action, check_run=shape)


def check_suite(last_run: CheckRun, conclusion: str) -> None:
    shape = _about_commit(last_run) | {"id": last_run.suite_id, "status": "completed", "conclusion": conclusion}
    _send(last_run.commit.repo, "check_suite", action="completed", check_suite=shape)


def status(status: Status) -> None:
    repo, sha = status.commit.repo, status.commit.sha
    branches = [{"name": name, "commit": {"sha": sha}} for name, tip in repo.branches.items() if tip.sha == sha]
    _send(
        repo,
        "status",
        id=status.id,
        sha=sha,
        name=repo.full_name,
        context=status.name,
        state=status.result,
        target_url=status.target_url,
        commit={"sha": sha},
        branches=branches[:10],
    )


def push(repo: Repository, branch: str, before: str, *, force: bool) -> None:
    after = repo.branch(branch).sha
    _send(repo, "push", ref=f"refs/heads/{branch}", before=before, after=after, forced=force, deleted=False)


def issue(issue: Issue, action: str, **details: Any) -> None:
    _send(issue.repo, "issues", action=action, issue=_item(issue), **details)


def issue_transferred(old: Issue, new: Issue) -> None:
    issue(old, "transferred", changes={"new_issue": _item(new), "new_repository": _repository(new.repo)})


def repository(repo: Repository, action: str, **details: Any) -> None:
    _send(repo, "repository", action=action, **details)


def repository_transferred(repo: Repository, former_owner: Account) -> None:
    repository(repo, "transferred", changes={"owner": {"from": {former_owner.type.lower(): _account(former_owner)}}})


def installation(installation: Installation, action: str) -> None:
    _send_about(installation, "installation", action=action)


def installation_repositories(installation: Installation, action: str, repos: list[Repository]) -> None:
    named = [{"id": r.id, "node_id": r.node_id, "name": r.name, "full_name": r.full_name} for r in repos]
    lists = {"repositories_added": [], "repositories_removed": [], f"repositories_{action}": named}
    _send_about(installation, "installation_repositories", action=action, repository_selection="selected", **lists)


def _send(repo: Repository, event: str, **payload: Any) -> None:
    payload |= {"repository": _repository(repo), "sender": _account(repo.fake.account("dev"))}
    if installation := repo.fake.installation_on(repo):
        payload["installation"] = {"id": installation.id}
    repo.fake.outbox.add(GitHubDelivery(event, payload))


def _send_about(installation: Installation, event: str, **payload: Any) -> None:
    github = installation.fake
    shape = {"id": installation.id, "app_id": github.app.id, "account": _account(installation.owner)}
    github.outbox.add(
        GitHubDelivery(event, payload | {"installation": shape, "sender": _account(github.account("dev"))})
    )


def _account(account: Account | None) -> Json | None:
    return account and {"login": account.login, "id": account.id, "node_id": account.node_id, "type": account.type}


def _repository(repo: Repository) -> Json:
    return {
        "id": repo.id,
        "node_id": repo.node_id,
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": _account(repo.owner),
        "html_url": repo.url,
        "default_branch": repo.default_branch,
        "archived": repo.archived,
    }


def _item(item: Issue | PullRequest) -> Json:
    return {
        "id": item.id,
        "node_id": item.node_id,
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "user": _account(item.author),
        "html_url": item.url,
        "created_at": iso_seconds(item.created_at),
        "updated_at": iso_seconds(item.updated_at),
        "closed_at": iso_seconds(item.closed_at),
    }


def _pull_request(pr: PullRequest) -> Json:
    return _item(pr) | _ends(pr, _repository) | {"draft": pr.draft, "merged_at": iso_seconds(pr.merged_at)}


def _ends(pr: PullRequest, describe: Any) -> Json:
    return {
        "head": {"ref": pr.head, "sha": pr.head_sha, "repo": pr.head_repo and describe(pr.head_repo)},
        "base": {"ref": pr.base, "sha": pr.repo.branch(pr.base).sha, "repo": describe(pr.repo)},
    }


def _about_commit(run: CheckRun) -> Json:
    app = {"id": run.fake.app_id(run.app), "slug": run.app}
    return {"head_sha": run.commit.sha, "app": app, "pull_requests": _pull_requests_at(run.commit)}


def _pull_requests_at(commit: Commit) -> list[Json]:
    """GitHub leaves out those that come from forks."""
    return [
        {"id": pr.id, "number": pr.number, **_ends(pr, lambda repo: {"id": repo.id, "name": repo.name})}
        for pr in commit.repo.pull_requests
        if pr.head_commit is commit and pr.state == "open" and pr.head_repo is pr.repo
    ]
