"""Which checks a branch requires. Rulesets and classic protection each know only their own."""

from collections.abc import Iterator
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from forge.observations import MergeRules, Requirement
from forge.providers.errors import PermanentError
from forge.providers.github.api import GitHubApi

ANY_APP = -1


class _RuleCheck(BaseModel):
    context: str
    integration_id: int | None = None


class _Parameters(BaseModel):
    required_status_checks: list[_RuleCheck] = []


class _Rule(BaseModel):
    type: str
    parameters: _Parameters = _Parameters()


class _ClassicCheck(BaseModel):
    context: str
    app_id: int | None = None


class _ClassicChecks(BaseModel):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[_ClassicCheck] = []


class _Protection(BaseModel):
    required_status_checks: _ClassicChecks = _ClassicChecks()


class _Branch(BaseModel):
    name: str
    protection: _Protection = _Protection()


def read_rules(api: GitHubApi, repo: str, branch: str) -> MergeRules:
    found: list[Requirement] = []
    complete = True
    for source in (_from_rulesets, _from_protection):
        try:
            found += source(api, repo, quote(branch, safe=""))
        except PermanentError:
            complete = False
    return MergeRules(tuple(dict.fromkeys(found)), complete)


def _from_rulesets(api: GitHubApi, repo: str, branch: str) -> Iterator[Requirement]:
    for page in api.rest_pages(repo, f"/rules/branches/{branch}"):
        for rule in page.read(RootModel[list[_Rule]]).root:
            for check in rule.parameters.required_status_checks:
                yield Requirement(check.context, check.integration_id)


def _from_protection(api: GitHubApi, repo: str, branch: str) -> list[Requirement]:
    """The branch shows its protection to any reader, while `/protection` wants the Administration permission."""
    classic = api.rest("GET", repo, f"/branches/{branch}").read(_Branch).protection.required_status_checks
    if classic.enforcement_level == "off":
        return []
    apps = dict.fromkeys(classic.contexts) | {check.context: check.app_id for check in classic.checks}
    return [Requirement(name, None if app_id == ANY_APP else app_id) for name, app_id in apps.items()]
