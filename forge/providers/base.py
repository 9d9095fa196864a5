"""The interfaces between Compass and a forge. docs/internals/forges.md says how to implement them.

A `Provider` describes a service and needs no credentials. Its `client` is a `Tracker` or a `CodeHost`, which calls it.
Clients run outside any transaction, take and return Compass's own types, and raise a `ForgeError` when the forge fails
or refuses. For something that its forge cannot do at all, a method raises `Unimplemented` with the reason.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from compass.core.errors import InvalidArgument
from compass.refs import Ref
from forge.models import Connection, Level, Service
from forge.observations import IssueObservation, MergeRules, Remark, Survey
from forge.providers.code import Code
from forge.providers.guide import Guide
from forge.providers.types import (
    AccessProblem,
    Authorize,
    Comment,
    Created,
    FileListing,
    GitToken,
    IssueFields,
    Item,
    LineComment,
    ListedIssue,
    ListedPullRequest,
    ListedRepository,
    Listing,
    LogTail,
    Post,
    PostKey,
    ReadResult,
    RepositoryInfo,
    Standing,
    ThreadDetail,
    WebhookSubject,
    Workspace,
)


class Comments(Protocol):
    """The top-level comments that Compass writes on one issue or pull request."""

    @property
    def ref(self) -> Ref:
        """Where the issue is now. Check grants and mirror modes against this."""

    def post(self, key: PostKey, body: str) -> Comment: ...

    def find(self, key: PostKey, since: datetime) -> list[Comment]:
        """Returns every comment that Compass posted with this key, oldest first."""

    def edit(self, comment_id: str, body: str) -> Comment:
        """Raises `CommentGoneError` if someone deleted the comment."""

    def delete(self, comment_id: str) -> None:
        """A comment that is already gone is no error. One that stays is."""


class Tracker(Protocol):
    """A client for issues and their comments. `repo` is a repository's `owner/name` or a team's key."""

    def check_credentials(self) -> None:
        """Raises if the forge does not accept them."""

    def check_access(self, repo: str, *, to_comment: bool) -> AccessProblem | None:
        """For `doctor`: tries what a sweep needs, and returns what the credentials are known to lack."""

    def look_up(self, repos: Sequence[str]) -> Workspace:
        """For `seed_forges`: finds every one or raises. With none, it still tries the credentials."""

    def standing(self) -> Standing:
        """Asks whose the credentials are and what they may do, in a few requests. Raises if they are refused."""

    def list_repositories(self) -> Iterator[ListedRepository]:
        """Yields what the credentials can see. It reads a page only when the caller gets that far."""

    def get_repository(self, repo: str) -> RepositoryInfo: ...

    def get_item(self, ref: Ref, authorize: Authorize) -> Item:
        """Returns the issue or pull request, following a rename or a transfer."""

    def list_issues(
        self, repo: str, *, state: str, labels: Sequence[str], page: int, authorize: Authorize
    ) -> Listing[ListedIssue]:
        """Newest first. `state` is `open`, `closed` or `all`."""

    def list_comments(self, ref: Ref, page: int, size: int, authorize: Authorize) -> Listing[Post]:
        """Newest first."""

    def create_issue(self, repository: RepositoryInfo, key: PostKey, fields: IssueFields) -> Created: ...

    def find_created(self, repo: str, key: PostKey, *, since: datetime, head_branch: str) -> Created | None:
        """Looks for the issue, or with `head_branch` the pull request, that a write with a lost reply may have made."""

    def update_issue(self, issue: Item, fields: IssueFields) -> IssueObservation | None:
        """Changes what is given. Only a code host may return None, which has Compass read the issue again."""

    def comments_on(self, item: Item) -> Comments: ...

    def locate_comments(self, ref: Ref) -> Comments:
        """Like `comments_on`, for a caller that has not read the item and needs only to know where it is now."""


class CodeHost(Tracker, Protocol):
    """A tracker that also has pull requests. `forge.sync` keeps its rows fresh through the first six methods."""

    batch_size: int
    """The most numbers that `read` takes at once."""

    def survey(self, repo: str, *, since: datetime) -> Survey:
        """Returns a summary of each open pull request, and of whatever changed since then, in few requests."""

    def open_issues(self, repo: str) -> tuple[IssueObservation, ...]: ...

    def read(self, repo: str, numbers: Sequence[int]) -> dict[int, ReadResult]:
        """Reads issues and pull requests in full. One that fails is returned as its error."""

    def read_remarks(self, ref: Ref, ids: Sequence[str]) -> list[Remark]:
        """Returns what was written under these keys of `remark_times`, leaving out what has been deleted."""

    def trace(self, ref: Ref) -> Ref | None:
        """Returns where an issue is now, or None if it was deleted or the credentials cannot see it."""

    def merge_rules(self, repo: str, branch: str) -> MergeRules: ...

    def list_pull_requests(
        self, repo: str, *, state: str, paths: Sequence[str], commit_sha: str, page: int, authorize: Authorize
    ) -> Listing[ListedPullRequest]:
        """Newest first. `state` may also be `merged`. At most one of `paths` and `commit_sha` is given."""

    def list_files(self, ref: Ref, page: int, authorize: Authorize) -> FileListing: ...

    def get_check_log(self, repo: str, check_run_id: int, max_bytes: int, authorize: Authorize) -> LogTail: ...

    def create_pull_request(self, repo: str, *, title: str, body: str, head: str, base: str, draft: bool) -> Ref: ...

    def update_pull_request(self, pull_request: Item, fields: Mapping[str, str]) -> None:
        """`fields` has only `state` (`open` or `closed`), or else any of `title`, `body` and `base`."""

    def set_ready(self, pull_request: Item, ready: bool) -> None:
        """Marks it ready for review, or makes it a draft."""

    def list_reviews(self, ref: Ref) -> list[Post]:
        """Returns the text of each review, under the id that its stored `Review` has."""

    def list_threads(self, ref: Ref) -> list[ThreadDetail]: ...

    def list_thread_comments(
        self, pull_request: Item, thread_id: str, page: int, size: int, *, or_review: bool
    ) -> Listing[Post]:
        """Newest first. Raises `NotFoundError` for another pull request's thread. `or_review` allows a review's id."""

    @property
    def acts_as_a_person(self) -> bool:
        """Whether an approval sent with these credentials would count as a person's."""

    def submit_review(
        self, ref: Ref, *, verdict: str, body: str, comments: Sequence[LineComment], commit: str = ""
    ) -> str:
        """Returns the review's address. `verdict` is `comment`, `approve` or `request_changes`.

        `commit` is the head that was reviewed, which by default is the present one.
        """

    def reply_to_thread(self, pull_request: Item, thread_id: str, body: str) -> str:
        """Returns the reply's address."""

    def resolve_thread(self, pull_request: Item, thread_id: str) -> None: ...

    def code_of(self, ref: Ref, authorize: Authorize) -> Code:
        """Reads where the pull request stands now, following a rename."""

    def own_login(self) -> str:
        """Asks the forge whose token this is."""

    def create_git_token(self, repository: RepositoryInfo, level: Level) -> GitToken:
        """Returns a short-lived token for this repository's contents and nothing else."""


class Provider(ABC):
    """An outside service that a tenant stores credentials for."""

    service: Service
    guide: Guide
    public_api_url = ""
    """The address used when the operator gives none. Empty for a service that people only host themselves."""
    token_variable: str
    """The environment variable from which `seed_forges` takes a plain token."""
    app_variables: tuple[str, str] | None = None
    """Those for an application's id and secret, if Compass can sign in as one."""

    @property
    def api_url_variable(self) -> str:
        return f"COMPASS_{self.service.name}_API_URL"

    @property
    def webhook_secret_variable(self) -> str:
        return f"COMPASS_{self.service.name}_WEBHOOK_SECRET"

    @abstractmethod
    def standing(self, tenant_id: int, connection: Connection) -> Standing:
        """Calls the service with these credentials, which need not be saved."""

    @abstractmethod
    def tidy_address(self, api_url: str) -> str:
        """Returns the address to store, given one that a person may have copied from their browser."""

    def read_app_secret(self, value: str) -> str:
        """Returns the application's secret, given the value of its environment variable."""
        return value

    def check_secret(self, client_id: str, secret: str) -> None:
        """Raises `InvalidArgument` for credentials that cannot be right, without calling the service."""
        label = self.service.label
        if client_id and not self.app_variables:
            raise InvalidArgument(f"{label} takes a token and no client id.", "client_id")
        if "PRIVATE KEY" in secret:
            raise InvalidArgument("A private key goes with the id of its GitHub App.", "client_id")
        if not all("!" <= character <= "~" for character in secret):
            raise InvalidArgument(f"The {label} token holds a space or a character that no token has.", "secret")


class SeedOption(NamedTuple):
    """The option of `seed_forges` that lists what to subscribe on one forge."""

    flag: str
    variable: str
    example: str


class TrackerProvider(Provider):
    """A forge. One that is not a `CodeHostProvider` has teams, and refs such as `ENG-12`."""

    seed_option: SeedOption
    signature_header: str
    """The header of a webhook that holds the body's HMAC-SHA256 in hex, after `signature_prefix`."""
    signature_prefix = ""
    hides_html_comments: bool
    """Whether Compass can put markers in a body without readers seeing them."""
    accepts_client_ids: bool
    """Whether a post gets `PostKey.id` as its id, so that sending it again cannot make a second one."""

    @abstractmethod
    def client(self, tenant_id: int, connection: Connection) -> Tracker:
        """Returns the same client while the credentials stay the same, as it holds tokens and rate-limit pauses."""

    def standing(self, tenant_id: int, connection: Connection) -> Standing:
        return self.client(tenant_id, connection).standing()


class CodeHostProvider(TrackerProvider):
    """A forge with repositories and pull requests, and refs such as `owner/name#12`."""

    hides_html_comments = True
    accepts_client_ids = False
    pull_request_path: str
    """The word between `owner/name` and the number in a pull request's address."""
    new_token_path = ""
    """The page of the site on which a person makes a token."""
    personal_permissions = "the right to review and merge"
    """What that token needs, in words that follow "a token with"."""

    @abstractmethod
    def client(self, tenant_id: int, connection: Connection) -> CodeHost: ...

    @abstractmethod
    def web_url(self, api_url: str) -> str:
        """Returns the address at which people browse the site, with no slash at its end."""

    @abstractmethod
    def why_no_git_tokens(self, connection: Connection | None) -> str | None:
        """Returns None if `create_git_token` works with this connection, and otherwise the reason."""

    @abstractmethod
    def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookSubject | None:
        """Returns what a webhook is about, or None if Compass has no use for it. Its signature has been checked."""
