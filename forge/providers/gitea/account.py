"""What Gitea says of the token itself: whose it is, which scopes it lacks, and what it can see."""

from collections.abc import Iterator

from forge.providers.errors import PermanentError
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import NamedRepository, User
from forge.providers.types import AccessProblem, ListedRepository, Standing

SCOPES = "write:repository, write:issue, read:user and read:organization"
PROBES = {"read:user": "/user", "read:repository": "/repos/search", "read:issue": "/repos/issues/search"}
"""A token cannot ask for its own scopes, so each is tried on a route that needs only that one."""


class _Repository(NamedRepository):
    description: str = ""
    archived: bool = False


def standing(api: GiteaApi) -> Standing:
    if missing := [scope for scope, path in PROBES.items() if _is_out_of_scope(api, path)]:
        problem = AccessProblem(f"The token lacks {' and '.join(missing)}.", f"Generate one with {SCOPES}.")
        return Standing("", problem=problem)
    return Standing(api.get("/user").read(User).login)


def repositories(api: GiteaApi) -> Iterator[ListedRepository]:
    """Those that the account owns or works on. It can also read any public one, which is not listed."""
    for each in api.every(_Repository, "/user/repos"):
        yield ListedRepository(each.full_name, each.description, each.archived)


def _is_out_of_scope(api: GiteaApi, path: str) -> bool:
    try:
        api.get(path, limit=1)
    except PermanentError as refusal:
        if refusal.status != 403 or "required scope" not in str(refusal):
            raise
        return True
    return False
