"""What a branch asks of a pull request. Rulesets and classic protection each know only their own rules."""

from collections.abc import Iterator
from itertools import chain
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from forge.observations import MergeRules, Requirement
from forge.providers.errors import PermanentError
from forge.providers.github.api import GitHubApi
from forge.providers.replies import CamelShape, dig

ANY_APP = -1
CODE_OWNER = "a code owner"
SIGNATURES = "a rule that commits be signed"

BLOCKING_RULES = {
    "workflows": "a required workflow",
    "code_scanning": "code scanning",
    "code_quality": "code quality results",
    "code_coverage": "code coverage",
    "license_compliance_scanning": "licence scanning",
    "required_deployments": "a required deployment",
    "update": "a limit on who may merge",
}
COMMIT_RULES = {
    "required_signatures": SIGNATURES,
    "commit_message_pattern": "a rule on commit messages",
    "commit_author_email_pattern": "a rule on commits' email addresses",
    "committer_email_pattern": "a rule on commits' email addresses",
}
"""These can block a merge too, but are often set for every branch, so they do not make one protected."""
PROTECTING_RULES = {*BLOCKING_RULES, "pull_request", "required_status_checks", "merge_queue", "deletion"}

CLASSIC = """
query Protection($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) {
      refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews requiresSignatures }
    }
  }
}
"""


class _RuleCheck(BaseModel):
    context: str
    integration_id: int | None = None


class _Parameters(BaseModel):
    required_status_checks: list[_RuleCheck] = []
    required_approving_review_count: int = 0
    require_code_owner_review: bool = False
    require_last_push_approval: bool = False
    required_reviewers: list[object] = []


class _Rule(BaseModel):
    type: str
    parameters: _Parameters = _Parameters()

    def rules(self) -> MergeRules:
        given = self.parameters
        reviewers = {
            CODE_OWNER: given.require_code_owner_review,
            "a required team": given.required_reviewers,
            "a reviewer who did not push last": given.require_last_push_approval,
        }
        other = (BLOCKING_RULES | COMMIT_RULES).get(self.type)
        return MergeRules(
            requirements=tuple(Requirement(each.context, each.integration_id) for each in given.required_status_checks),
            approvals=given.required_approving_review_count,
            reviewers=tuple(who for who, required in reviewers.items() if required),
            others=(other,) if other else (),
            protected=self.type in PROTECTING_RULES,
        )


class _ClassicCheck(BaseModel):
    context: str
    app_id: int | None = None


class _ClassicChecks(BaseModel):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[_ClassicCheck] = []

    def requirements(self) -> tuple[Requirement, ...]:
        if self.enforcement_level == "off":
            return ()
        apps = dict.fromkeys(self.contexts) | {check.context: check.app_id for check in self.checks}
        return tuple(Requirement(name, None if app_id == ANY_APP else app_id) for name, app_id in apps.items())


class _Protection(BaseModel):
    enabled: bool = False
    required_status_checks: _ClassicChecks = _ClassicChecks()


class _Branch(BaseModel):
    name: str
    protection: _Protection = _Protection()


class _UpdateRule(CamelShape):
    required_approving_review_count: int | None
    requires_code_owner_reviews: bool
    requires_signatures: bool


def read_rules(api: GitHubApi, repo: str, branch: str) -> MergeRules:
    """Every rule that applies must be met, so the result is the strictest of them all."""
    found: list[MergeRules] = []
    complete = True
    for source in (_from_rulesets, _from_protection):
        try:
            found.extend(source(api, repo, branch))  # What it yields before a refusal is kept.
        except PermanentError:
            complete = False
    return MergeRules(
        requirements=tuple(dict.fromkeys(chain.from_iterable(each.requirements for each in found))),
        complete=complete,
        approvals=max((each.approvals for each in found), default=0),
        reviewers=tuple(dict.fromkeys(chain.from_iterable(each.reviewers for each in found))),
        others=tuple(dict.fromkeys(chain.from_iterable(each.others for each in found))),
        protected=any(each.protected for each in found),
    )


def _from_rulesets(api: GitHubApi, repo: str, branch: str) -> Iterator[MergeRules]:
    for page in api.rest_pages(repo, f"/rules/branches/{quote(branch, safe='')}"):
        yield from (rule.rules() for rule in page.read(RootModel[list[_Rule]]).root)


def _from_protection(api: GitHubApi, repo: str, branch: str) -> Iterator[MergeRules]:
    """Any reader may make these two requests, while `/protection` wants the Administration permission."""
    protection = api.rest("GET", repo, f"/branches/{quote(branch, safe='')}").read(_Branch).protection
    yield MergeRules(protection.required_status_checks.requirements(), protected=protection.enabled)
    if not protection.enabled:
        return
    reply, path = (
        api.whole_query(repo, CLASSIC, ref=f"refs/heads/{branch}"),
        ("data", "repository", "ref", "refUpdateRule"),
    )
    if dig(reply.json, *path):
        rule = reply.read(_UpdateRule, *path)
        yield MergeRules(
            approvals=rule.required_approving_review_count or 0,
            reviewers=(CODE_OWNER,) if rule.requires_code_owner_reviews else (),
            others=(SIGNATURES,) if rule.requires_signatures else (),
        )
