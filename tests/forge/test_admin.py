import pytest

from compass.core.encryption import decrypt
from forge.models import Connection, Grant, PullRequest, Subscription
from linear_ingest.models import StatusRule
from merge_queue.models import MergeQueue
from tests.forge.factories import issue, pull_request, subscribe
from tests.forge.steps import WEBHOOK_SECRET, sweep


@pytest.fixture
def admin(visitor, tenant_admin):
    return visitor(tenant_admin)


def submit(admin, path, **form):
    """The page that comes back, or None if the form was saved."""
    admin.get(f"/admin/{path}/")
    response = admin.post(f"/admin/{path}/", form)
    assert response.status_code in (200, 302)
    return response.text if response.status_code == 200 else None


def test_an_admin_replaces_a_secret_but_cannot_point_it_elsewhere(admin, github, repo):
    path = f"forge/connection/{Connection.objects.get().pk}/change"
    assert submit(admin, path, new_secret=f" {github.token} ", api_url=github.enterprise_url) is None
    connection = Connection.objects.get()
    assert (decrypt(connection.secret), connection.client_id, connection.api_url) == (github.token, "", github.url)
    assert decrypt(connection.webhook_secret) == WEBHOOK_SECRET
    assert submit(admin, path, refuse_webhooks="on") is None
    assert Connection.objects.values_list("secret", "webhook_secret").get() == (connection.secret, "")


def test_a_refused_connection_says_why_and_does_not_repeat_the_secret(admin):
    page = submit(
        admin, "forge/connection/add", service="github", client_id="1", new_secret="hush", new_webhook_secret="hush"
    )
    assert "not an RSA key" in page
    assert "hush" not in page
    assert submit(admin, "forge/connection/add", service="trunk", new_secret="first") is None
    assert "connection already" in submit(admin, "forge/connection/add", service="trunk", new_secret="second")


def test_subscriptions_grants_queues_and_rules_are_tidied_and_checked(admin, repo, agent):
    assert submit(admin, "forge/subscription/add", repo=" Acme/Web ") is None
    assert "Add a Linear connection" in submit(admin, "forge/subscription/add", repo="eng")
    web = Subscription.objects.get(repo="acme/web")
    assert submit(admin, "forge/grant/add", account=agent.pk, scope="ACME/*", level="write") is None
    assert "as owner/name" in submit(admin, "forge/grant/add", account=agent.pk, scope="*/*", level="read")
    queue = {"subscription": web.pk, "branch": "main"}
    assert "needs a Trunk connection" in submit(admin, "merge_queue/mergequeue/add", provider="trunk", **queue)
    assert submit(admin, "merge_queue/mergequeue/add", provider="github", **queue) is None
    rule = {"team": "eng", "issue_state": "blocked"}
    assert submit(admin, "linear_ingest/statusrule/add", status="On  hold", **rule) is None
    assert "already have a rule" in submit(admin, "linear_ingest/statusrule/add", status="on hold", **rule)
    assert [str(model.objects.get()) for model in (Grant, MergeQueue, StatusRule)] == [
        "write on acme/* for mira",
        "acme/web=github:main",
        "On hold in ENG",
    ]


def test_unsubscribing_drops_the_queue_and_the_rows_that_no_agent_owns(admin, tenant, agent):
    queue = MergeQueue.objects.create(subscription=subscribe(tenant, "acme/api"), provider="github")
    pull_request(tenant, "acme/api#1", gate="queued", owner=agent)
    pull_request(tenant, "acme/api#2"), pull_request(tenant, "acme/web#3")
    assert submit(admin, f"forge/subscription/{queue.subscription.pk}/delete", post="yes") is None
    assert not MergeQueue.objects.exists()
    assert dict(PullRequest.objects.values_list("number", "gate")) == {1: "awaiting_enqueue", 3: "awaiting_review"}


def test_the_lists_show_health_and_rows(admin, tenant, repo):
    subscribe(tenant, "aardvark/missing")
    sweep(tenant)
    assert "Not fresh: aardvark/missing" in admin.get("/admin/forge/connection/").text
    assert "Failing: The GitHub App is not installed on aardvark" in admin.get("/admin/forge/subscription/").text
    for kind, row in (
        ("pullrequest", pull_request(tenant, title="<b>Bold</b>")),
        ("issue", issue(tenant, title="<b>Bold</b>")),
    ):
        for path in (f"/admin/forge/{kind}/", f"/admin/forge/{kind}/{row.pk}/change/"):
            assert "&lt;b&gt;Bold" in admin.get(path).text
