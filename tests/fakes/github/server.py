"""GitHub's front door, and the top of its world."""

import secrets
from collections.abc import Sequence

from tests.fakes.github import git, graphql, rest, site, webhooks
from tests.fakes.github.accounts import Account, App, Installation, Token
from tests.fakes.github.errors import refusal
from tests.fakes.github.ids import small_id
from tests.fakes.github.log_storage import FakeLogStorage
from tests.fakes.github.repository import Repository
from tests.fakes.server import FakeServer, change
from tests.fakes.wire import Reply, Request, UnsupportedError, text_reply

ENTERPRISE_PREFIX = "/api/v3"
GRAPHQL_PATHS = ("/graphql", "/api/graphql")
API_VERSION = "2022-11-28"


class FakeGitHub(FakeServer):
    """Every repository is private.

    `absent_fields` names GraphQL fields to refuse as an older Enterprise Server does, such as "stack".
    `failing_fields` maps a nullable field, as in "CheckSuite.app", to the type of the error that it gives.
    `deepest_page` is the last `page=` that the issues list accepts without a cursor.
    `visitor` is whoever is signed in to the site, and `members` maps an organisation to each login's role in it.

    There is one App at a time. Registering another from a manifest replaces it and its installations.
    """

    def __init__(self) -> None:
        super().__init__()
        self.web_url = "https://github.com"
        self.absent_fields: set[str] = set()
        self.failing_fields: dict[str, str] = {}
        self.deepest_page = 10
        self.log_storage: FakeLogStorage | None = None
        self.app = App()
        self.repos: list[Repository] = []
        self.installations: dict[str, Installation] = {}
        self.installation_requests: dict[str, Account] = {}
        self.visitor = "operator"
        self.members: dict[str, dict[str, str]] = {}
        self.tokens: dict[str, Token] = {}
        self._accounts: dict[str, Account] = {}
        self._app_ids = {"github-actions": 15368}
        self.token = self.add_token("operator")

    @property
    def graphql_url(self) -> str:
        return f"{self.url}/graphql"

    @property
    def enterprise_url(self) -> str:
        return f"{self.url}{ENTERPRISE_PREFIX}"

    @change
    def add_repo(self, full_name: str, *, default_branch: str = "main", installed: bool = True) -> Repository:
        """Also installs the App on an owner that lacks it, unless `installed` is false."""
        owner, name = full_name.split("/")
        self.repos.append(Repository(self, self.account(owner, "Organization"), name, default_branch))
        if installed and owner.lower() not in self.installations:
            self._add_installation(owner, self.app.permissions, None)
        return self.repos[-1]

    @change
    def install(
        self, owner: str, *, permissions: dict[str, str] | None = None, repos: Sequence[Repository] | None = None
    ) -> Installation:
        """Installs the App afresh, under a new id, in place of any installation that the owner had."""
        if existing := self.installations.get(owner.lower()):
            existing.uninstall()
        self.installation_requests.pop(owner.lower(), None)
        permissions = self.app.permissions if permissions is None else permissions
        installation = self._add_installation(owner, permissions, None if repos is None else list(repos))
        webhooks.installation(installation, "created")
        return installation

    @change
    def add_token(
        self, login: str, *, permissions: dict[str, str] | None = None, repos: Sequence[Repository] | None = None
    ) -> str:
        """A personal token, which by default may do anything anywhere."""
        value = f"ghp_{secrets.token_hex(18)}"
        self.tokens[value] = Token(value, self.account(login), permissions, None if repos is None else list(repos))
        return value

    @change
    def revoke_authorization(self, login: str) -> None:
        """The person takes back their consent to the App, which ends both kinds of token."""
        person = self.account(login)
        self.tokens = {key: it for key, it in self.tokens.items() if not (it.through_app_of and it.account is person)}
        self.app.refresh_tokens = {key: it for key, it in self.app.refresh_tokens.items() if it.account is not person}

    def visitors_organisations(self) -> list[str]:
        return [organisation for organisation, roles in self.members.items() if self.visitor in roles]

    def visitor_owns(self, owner: str) -> bool:
        return owner == self.visitor or self.members.get(owner, {}).get(self.visitor) == "owner"

    def visitor_sees_the_app(self) -> bool:
        return self.app.public or self.app.owner in (self.visitor, *self.visitors_organisations())

    @change
    def ping(self) -> None:
        webhooks.ping(self)

    def account(self, login: str, type: str = "User") -> Account:
        """The first mention of a login creates it. One that ends in "[bot]" is a bot."""
        return self._accounts.setdefault(login.lower(), Account(login, "Bot" if login.endswith("[bot]") else type))

    def actor(self, login: str | None) -> Account | None:
        return self.account(login) if login else None

    def app_id(self, slug: str) -> int:
        return self._app_ids.setdefault(slug, small_id())

    def installation_on(self, repo: Repository) -> Installation | None:
        installation = self.installations.get(repo.owner.login.lower())
        return installation if installation and installation.covers(repo) else None

    def find_repo(self, full_name: str, *, follow_renames: bool = True) -> Repository | None:
        """A former name leads to its repository only until another one takes the name."""
        wanted = full_name.lower()
        current = [repo for repo in self.repos if repo.full_name.lower() == wanted]
        former = [repo for repo in self.repos if follow_renames and wanted in map(str.lower, repo.former_names)]
        return next(iter(current + former), None)

    def handle(self, request: Request) -> Reply:
        if not request.headers["User-Agent"]:
            return text_reply("Request forbidden by administrative rules: a User-Agent header is required.", 403)
        if git.ADDRESS.fullmatch(request.path):
            return git.answer(self, request)
        if site.PATHS.fullmatch(request.path):
            return site.answer(self, request)
        if request.method == "POST" and request.path in GRAPHQL_PATHS:
            return graphql.answer(self, request)
        version = request.headers.get("X-GitHub-Api-Version", API_VERSION)
        if version == "2026-03-10":
            raise UnsupportedError(f"only API version {API_VERSION} is modelled")
        if version != API_VERSION:
            raise refusal(400, f"API version {version} is not supported")
        prefix = ENTERPRISE_PREFIX if request.path.startswith(f"{ENTERPRISE_PREFIX}/") else ""
        return rest.answer(self, request, prefix)

    def _add_installation(
        self, owner: str, permissions: dict[str, str], repos: list[Repository] | None
    ) -> Installation:
        installation = Installation(self, self.account(owner, "Organization"), dict(permissions), repos)
        self.installations[owner.lower()] = installation
        return installation
