"""Stands in for GitHub in the demo, so that a pull request can be read, reviewed and merged. It calls nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn, cast

from django.utils import timezone

from compass.accounts.models import Account
from compass.core.encryption import encrypt
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge.models import Connection, PullRequest, Service
from forge.models.rows import CHECKS, REVIEWS, THREADS
from forge.observations import ForgeState, MergeRules, PullRequestObservation, Review
from forge.providers import registry
from forge.providers.base import CodeHost, CodeHostProvider
from forge.providers.code import Head, MergeMethod, RawDiff
from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.types import Item, ListedRepository, Listing, LogTail, Post, Standing
from forge.schemas import ConnectionChange
from forge.services import access, rows

API_URL = "https://api.github.example"
LOGIN = "you"
VERDICTS = {"approve": "approved", "request_changes": "changes_requested", "comment": "commented"}

DESCRIPTION = """Two workers could invoice one period at once, and a customer was then charged twice.

- Take a row lock on the period before reading its lines
- Skip a period that another worker holds, instead of waiting for it

This is sample data, so every pull request has this description and this diff."""
DIFF = '''\
diff --git a/billing/runs.py b/billing/runs.py
--- a/billing/runs.py
+++ b/billing/runs.py
@@ -18,5 +18,10 @@ from billing.models import Invoice, Period
-def invoice(period_id: int) -> Invoice:
-    period = Period.objects.get(pk=period_id)
+@transaction.atomic
+def invoice(period_id: int) -> Invoice | None:
+    """Returns None if another worker has the period."""
+    free = Period.objects.select_for_update(skip_locked=True)
+    period = free.filter(pk=period_id, invoiced_at=None).first()
+    if period is None:
+        return None
     total = sum(line.amount for line in period.lines.all())
     period.mark_invoiced()
     return Invoice.objects.create(period=period, total=round(total, 2))
diff --git a/tests/test_runs.py b/tests/test_runs.py
new file mode 100644
--- /dev/null
+++ b/tests/test_runs.py
@@ -0,0 +1,3 @@
+def test_two_workers_make_one_invoice(period):
+    at_once(lambda: invoice(period.pk), times=2)
+    assert period.invoices.count() == 1
diff --git a/uv.lock b/uv.lock
--- a/uv.lock
+++ b/uv.lock
@@ -1 +1 @@
-revision = 2
+revision = 3
'''
LOG = "billing/runs.py:19:2: F821 Undefined name `transaction`\nFound 1 error.\nProcess completed with exit code 1."


def connect(owner: Account) -> None:
    access.connect(ConnectionChange(service=Service.GITHUB, api_url=API_URL, secret="sample"))
    identity = {"api_url": API_URL, "login": LOGIN, "token": encrypt("sample"), "checked_at": timezone.now()}
    owner.forge_identities.create(service=Service.GITHUB, **identity)


def install() -> None:
    """Every process of the demo calls this as it starts."""
    provider = cast("CodeHostProvider", registry.PROVIDERS[Service.GITHUB])

    def client(tenant_id: int, connection: Connection) -> CodeHost:
        return cast("CodeHost", SampleHost(tenant_id))

    provider.client = client  # type: ignore[method-assign]


class _Partial:
    def __getattr__(self, name: str) -> NoReturn:
        raise PermanentError("The sample fleet's GitHub cannot do that.")


@dataclass
class SampleHost(_Partial):
    """Says of each pull request what its stored row says."""

    tenant_id: int

    def read(self, repo: str, numbers: Sequence[int]) -> dict[int, PullRequestObservation]:
        return {number: self.observe(Ref(repo, number)) for number in numbers}

    def own_login(self) -> str:
        return LOGIN

    def standing(self) -> Standing:
        return Standing("compass-sample")

    def list_repositories(self) -> list[ListedRepository]:
        with tenant_scope(self.tenant_id):
            return [ListedRepository(name) for name in PullRequest.objects.values_list("repo", flat=True).distinct()]

    def merge_rules(self, *_: Any) -> MergeRules:
        return MergeRules()

    def get_item(self, ref: Ref, *_: Any) -> Item:
        seen = self.observe(ref)
        return Item(ref=ref, post=_post(seen, seen.node_id, seen.author, DESCRIPTION), is_pull_request=True)

    def list_reviews(self, ref: Ref) -> list[Post]:
        seen = self.observe(ref)
        return [
            _post(seen, each.id, each.author or "", "The sample keeps no text of a review.") for each in seen.reviews
        ]

    def list_threads(self, ref: Ref) -> list[Any]:
        return []

    def read_remarks(self, *_: Any) -> list[Any]:
        return []

    def list_comments(self, *_: Any) -> Listing[Post]:
        return Listing([], False)

    def get_check_log(self, *_: Any) -> LogTail:
        return LogTail(name="lint", conclusion="failure", text=LOG, truncated=False)

    def code_of(self, ref: Ref, *_: Any) -> "SampleCode":
        return SampleCode(self, self.observe(ref))

    def submit_review(self, ref: Ref, *, verdict: str, commit: str = "", **_: Any) -> str:
        seen, now = self.observe(ref), timezone.now()
        review = Review(id=now.isoformat(), author=LOGIN, state=VERDICTS[verdict], commit=commit, submitted_at=now)
        self.store(replace(seen, reviews=(*seen.reviews, review)))
        return seen.url

    def observe(self, ref: Ref) -> PullRequestObservation:
        with tenant_scope(self.tenant_id):
            row = PullRequest.objects.filter(ref=str(ref)).first()
        if row is None:
            raise NotFoundError(f"The sample has no {ref}.")
        names = [each.name for each in fields(PullRequestObservation)]
        values = {name: getattr(row, name) for name in names if hasattr(row, name)}
        values.update(ref=ref, repo_id=ref.repo, state=ForgeState(row.forge_state), rules_branch="main")
        values.update(checks=CHECKS.validate_python(row.checks), reviews=REVIEWS.validate_python(row.reviews))
        values.update(threads=THREADS.validate_python(row.threads))
        return replace(PullRequestObservation(**values), observed_at=timezone.now())

    def store(self, seen: PullRequestObservation) -> None:
        with tenant_scope(self.tenant_id):
            rows.store_pull_request(replace(seen, updated_at=timezone.now(), observed_at=timezone.now()), MergeRules())


@dataclass
class SampleCode(_Partial):
    host: SampleHost
    seen: PullRequestObservation

    @property
    def head(self) -> Head:
        seen = self.seen
        return Head(
            ref=seen.ref,
            url=seen.url,
            sha=seen.head_sha,
            base_branch=seen.base_branch,
            state=seen.state,
            own=False,
            methods=(MergeMethod.SQUASH, MergeMethod.MERGE),
        )

    def diff(self) -> RawDiff:
        return RawDiff(DIFF, cut=False)

    def merge(self, method: MergeMethod) -> None:
        self.host.store(replace(self.seen, state=ForgeState.MERGED, closed_at=timezone.now()))


def _post(of: PullRequestObservation, id: str, author: str, body: str) -> Post:
    return Post(id=id, url=of.url, author=author, body=body, created_at=of.updated_at, own=False)
