"""The JSON of REST replies, with every member that GitHub promises."""

import zlib
from typing import Any

from tests.fakes.clock import iso_seconds
from tests.fakes.github.accounts import Account, Installation
from tests.fakes.github.ids import node_id
from tests.fakes.github.issue import Issue
from tests.fakes.github.pull_request import PullRequest
from tests.fakes.github.repository import Repository
from tests.fakes.github.rest.dispatch import Call
from tests.fakes.github.rules import Rule

Json = dict[str, Any]

LONG_AGO = "2020-01-01T00:00:00Z"
ACCOUNT_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"
PROFILE_TEXTS = "bio blog company email hireable location name"
PROFILE_COUNTS = """
    collaborators disk_usage followers following owned_private_repos private_gists public_gists public_repos
    total_private_repos
"""
REPOSITORY_LINKS = """
    archive assignees blobs branches collaborators comments commits compare contents contributors deployments
    downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn
    tags teams trees
"""
REPOSITORY_COUNTS = """
    forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count watchers
    watchers_count
"""
REPOSITORY_FLAGS = "disabled fork has_discussions has_downloads has_pages has_projects has_wiki"


def account(call: Call, account: Account | None) -> Json | None:
    if account is None:
        return None
    return _links(f"{call.base}/users/{account.login}", ACCOUNT_LINKS) | {
        "login": account.login,
        "id": account.id,
        "node_id": account.node_id,
        "type": account.type,
        "html_url": f"{call.github.web_url}/{account.login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(call: Call, user: Account) -> Json:
    dates = {"created_at": LONG_AGO, "updated_at": LONG_AGO}
    blanks = _all(PROFILE_TEXTS, None) | _all(PROFILE_COUNTS, 0) | {"two_factor_authentication": True}
    return account(call, user) | dates | blanks


def app(call: Call) -> Json:
    app = call.github.app
    apps = "apps" if call.base == call.github.url else "github-apps"  # Enterprise Server's word.
    return {
        "id": app.id,
        "node_id": node_id("A", app.id),
        "client_id": app.client_id,
        "slug": app.slug,
        "name": app.slug,
        "description": None,
        "owner": account(
            call, call.github.account(app.owner, "Organization" if app.owner in call.github.members else "User")
        ),
        "external_url": "https://compass.example",
        "html_url": f"{call.github.web_url}/{apps}/{app.slug}",
        "permissions": app.permissions,
        "events": app.events,
        "installations_count": len(call.github.installations),
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
    }


def installation(call: Call, installation: Installation) -> Json:
    owner = account(call, installation.owner)
    return {
        "id": installation.id,
        "app_id": call.github.app.id,
        "app_slug": call.github.app.slug,
        "account": owner,
        "target_id": installation.owner.id,
        "target_type": installation.owner.type,
        "repository_selection": "all" if installation.selected is None else "selected",
        "permissions": installation.permissions,
        "events": [],
        "single_file_name": None,
        "access_tokens_url": f"{call.base}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{call.base}/installation/repositories",
        "html_url": f"{call.github.web_url}/settings/installations/{installation.id}",
        "created_at": iso_seconds(installation.created_at),
        "updated_at": iso_seconds(installation.created_at),
        "suspended_at": iso_seconds(installation.suspended_at),
        "suspended_by": owner if installation.suspended_at else None,
    }


def repository(call: Call, repo: Repository) -> Json:
    return {
        "id": repo.id,
        "node_id": repo.node_id,
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": account(call, repo.owner),
        "html_url": repo.url,
        "clone_url": f"{repo.url}.git",
        "default_branch": repo.default_branch,
        "archived": repo.archived,
        "private": True,
        "has_issues": True,
        **_all("created_at updated_at pushed_at", iso_seconds(repo.created_at)),
        **_all("description homepage language license mirror_url", None),
        **_all(REPOSITORY_COUNTS, 0),
        **_all(REPOSITORY_FLAGS, False),
        **_links(_api_url(call, repo), REPOSITORY_LINKS),
    }


def issue(call: Call, item: Issue | PullRequest) -> Json:
    repo_url = _api_url(call, item.repo)
    shape = _links(f"{repo_url}/issues/{item.number}", "comments events labels") | {
        "id": item.id,
        "node_id": item.node_id,
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "user": account(call, item.author),
        "labels": [{"id": zlib.crc32(name.encode()), "name": name, "color": "ededed"} for name in item.labels],
        "html_url": item.url,
        "repository_url": repo_url,
        "created_at": iso_seconds(item.created_at),
        "updated_at": iso_seconds(item.updated_at),
        "closed_at": iso_seconds(item.closed_at),
        "assignee": None,
        "assignees": [account(call, call.github.account(login)) for login in item.assignees],
        "milestone": None,
        "comments": 0,
        "locked": False,
    }
    if isinstance(item, Issue):
        return shape | {"state_reason": item.state_reason}
    pull_request = {
        "url": f"{repo_url}/pulls/{item.number}",
        "html_url": item.url,
        "diff_url": f"{item.url}.diff",
        "patch_url": f"{item.url}.patch",
        "merged_at": iso_seconds(item.merged_at),
    }
    return shape | {"id": item.issue_id, "draft": item.draft, "pull_request": pull_request}


def rule(call: Call, rule: Rule) -> Json:
    origin = {"ruleset_source_type": "Repository", "ruleset_source": call.repo.full_name, "ruleset_id": rule.id}
    if rule.other:
        return origin | {"type": rule.other}
    if rule.approvals or rule.code_owners:
        flags = """
            dismiss_stale_reviews_on_push require_code_owner_review require_last_push_approval
            required_review_thread_resolution
        """
        parameters = {"required_approving_review_count": rule.approvals} | _all(flags, False)
        parameters["require_code_owner_review"] = bool(rule.code_owners)
        return origin | {"type": "pull_request", "parameters": parameters}
    checks = [{"context": name} | ({"integration_id": app} if app else {}) for name, app in rule.checks.items()]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": False}
    return origin | {"type": "required_status_checks", "parameters": parameters}


def branch(call: Call, name: str) -> Json:
    """A ruleset makes a branch `protected`, but only classic protection shows under `protection`."""
    repo, sha = call.repo, call.repo.branches[name].sha
    url, commit_url = f"{_api_url(call, repo)}/branches/{name}", f"{_api_url(call, repo)}/commits/{sha}"
    nobody = _all("author committer", None)
    git_commit = {"url": commit_url, "message": "A commit", "comment_count": 0, "tree": {"sha": sha, "url": commit_url}}
    classic = repo.rules_for(name, "protection")
    level = {"enforcement_level": "non_admins" if classic else "off"}
    return {
        "name": name,
        "commit": {
            "sha": sha,
            "node_id": node_id("C", sha),
            "html_url": f"{repo.url}/commit/{sha}",
            "commit": git_commit | nobody,
            "parents": [],
            **nobody,
            **_links(commit_url, "comments"),
        },
        "protected": bool(repo.rules_for(name)),
        "protection": {"enabled": bool(classic), "required_status_checks": _required_checks(classic) | level},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repo.url}/tree/{name}"},
    }


def protection(call: Call, name: str) -> Json:
    classic = call.repo.rules_for(name, "protection")
    shape: Json = {"url": f"{_api_url(call, call.repo)}/branches/{name}/protection"}
    if any(rule.checks for rule in classic):
        shape["required_status_checks"] = _required_checks(classic) | {"strict": False}
    if approvals := max(rule.approvals for rule in classic):
        flags = _all("dismiss_stale_reviews require_code_owner_reviews", False)
        shape["required_pull_request_reviews"] = flags | {"required_approving_review_count": approvals}
    return shape


def _required_checks(rules: list[Rule]) -> Json:
    checks = {name: app for rule in rules for name, app in rule.checks.items()}
    return {"contexts": list(checks), "checks": [{"context": name, "app_id": app} for name, app in checks.items()]}


def _api_url(call: Call, repo: Repository) -> str:
    return f"{call.base}/repos/{repo.full_name}"


def _links(url: str, names: str) -> Json:
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _all(names: str, value: Any) -> Json:
    return dict.fromkeys(names.split(), value)
