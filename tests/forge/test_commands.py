import io
import os
from unittest import mock

import pytest
from django.core.management import CommandError, call_command

from compass.core.errors import CompassError
from compass.ops.doctor.forges import examine
from forge.models import Connection, Grant, Subscription
from merge_queue.models import MergeQueue
from tests.factories import UserFactory
from tests.fakes import faults
from tests.forge.steps import stored
from tests.support.threads import elsewhere


@pytest.fixture
def variables(github, linear, trunk, tmp_path):
    github.add_repo("acme/api"), github.add_repo("acme/web"), linear.add_team("ENG"), trunk.add_queue("acme/api")
    (tmp_path / "app.pem").write_text(github.app.private_key)
    return {
        "COMPASS_GITHUB_API_URL": github.url + "/",
        "COMPASS_GITHUB_APP_ID": f" {github.app.id}\n",
        "COMPASS_GITHUB_PRIVATE_KEY_FILE": str(tmp_path / "app.pem"),
        "COMPASS_GITHUB_WEBHOOK_SECRET": "between-us-two",
        "COMPASS_LINEAR_API_URL": linear.graphql_url,
        "COMPASS_LINEAR_CLIENT_ID": linear.client_id,
        "COMPASS_LINEAR_CLIENT_SECRET": linear.client_secret,
        "COMPASS_TRUNK_API_URL": trunk.api_url,
        "COMPASS_TRUNK_TOKEN": trunk.token,
    }


@pytest.fixture
def compass(tenant, variables):
    def run(*arguments, **changed):
        output = io.StringIO()
        with mock.patch.dict(os.environ, variables | changed):
            elsewhere(lambda: call_command(*arguments, "--tenant", tenant.slug, stdout=output))
        return output.getvalue()

    return run


def configuration():
    return (
        sorted(map(str, Subscription.objects.all())),
        sorted(map(str, Grant.objects.all())),
        sorted(map(str, MergeQueue.objects.all())),
    )


@pytest.mark.parametrize(
    ("repos", "teams", "queues"),
    [
        ("acme/api,acme/web", "ENG", "acme/api=trunk:main"),
        (" Acme/API ;; https://github.com/acme/web.git,\nacme/api, ", "eng,", ", ACME/api = Trunk : main"),
    ],
)
def test_seeding_subscribes_and_grants_however_the_lists_are_typed(compass, user, repos, teams, queues):
    for _ in range(2):
        compass("seed_forges", "--github-repos", repos, "--merge-queues", queues, COMPASS_FORGE_LINEAR_TEAMS=teams)
        assert configuration() == (
            ["ENG", "acme/api", "acme/web"],
            ["write on ENG for ada", "write on acme/api for ada", "write on acme/web for ada"],
            ["acme/api=trunk:main"],
        )
    assert Connection.objects.get(service="linear").workspace == "acme"


def test_seeding_and_doctor_say_that_a_token_cannot_read_checks(compass, tenant, github, user):
    token = github.add_token("operator", permissions=dict.fromkeys(("pull_requests", "issues", "statuses"), "read"))
    as_token = {"COMPASS_GITHUB_TOKEN": token, "COMPASS_GITHUB_APP_ID": "", "COMPASS_GITHUB_PRIVATE_KEY_FILE": ""}
    output = compass("seed_forges", "--github-repos", "acme/api,acme/web", **as_token)
    assert "Warning for acme/api, acme/web: The token cannot read check runs, so" in output
    assert "cannot read check runs" in str(elsewhere(lambda: list(examine(tenant))))


def test_with_several_users_nothing_is_granted_unasked(compass, tenant, user, agent):
    UserFactory(tenant=tenant)
    assert "Granted nothing" in compass("seed_forges", "--github-repos", "acme/api")
    assert not Grant.objects.exists()
    compass("seed_forges", "--github-repos", "acme/api", "--grant", "@Mira")
    assert Grant.objects.get().account == agent


def test_given_merge_queues_replace_the_whole_list(compass):
    for arguments, queues in [
        (["--merge-queues", "acme/api=trunk:main"], ["acme/api=trunk:main"]),
        ([], ["acme/api=trunk:main"]),
        (["--merge-queues", "acme/web=github:release/1"], ["acme/web=github:release/1"]),
        (["--merge-queues", ""], []),
    ]:
        compass("seed_forges", *arguments)
        assert configuration()[2] == queues


def test_an_old_name_subscribes_the_repository_where_it_is_now(compass, github, user):
    github.repos[0].rename("core")
    compass("seed_forges", "--merge-queues", "acme/api=github:main")
    assert configuration() == (["acme/core"], ["write on acme/core for ada"], ["acme/core=github:main"])


NO_APP = {"COMPASS_GITHUB_APP_ID": "", "COMPASS_GITHUB_PRIVATE_KEY_FILE": ""}


@pytest.mark.parametrize(
    ("arguments", "changed", "cause"),
    [
        ("--github-repos globex/app", {}, "App is not installed on globex"),
        ("--github-repos acme", {}, 'should name a repository as owner/name, not "acme"'),
        ("--github-repos acme/api", NO_APP, "set COMPASS_GITHUB_TOKEN, or COMPASS_GITHUB_APP_ID with"),
        ("--github-repos acme/api --grant nobody", {}, 'no account "nobody"'),
        ("--linear-teams OPS", {}, "Linear has no team OPS that Compass can see. Those that it can: ENG"),
        ("--merge-queues acme/api=mergify:main", {}, "provider should be 'trunk' or 'github'"),
        ("--merge-queues acme/api=trunk:refs/heads/", {}, "branch should name a branch"),
        ("--merge-queues acme/api", {}, "should look like acme/api=trunk:main"),
        ("--merge-queues acme/api=trunk:main", {"COMPASS_TRUNK_TOKEN": ""}, "needs a Trunk connection"),
        ("", {"COMPASS_GITHUB_APP_ID": "1"}, "GitHub refused the credentials"),
        ("", {"COMPASS_GITHUB_APP_ID": ""}, "Set both COMPASS_GITHUB_APP_ID and"),
        ("", {"COMPASS_GITHUB_PRIVATE_KEY_FILE": __file__}, "not an RSA key"),
        ("", {"COMPASS_GITHUB_PRIVATE_KEY_FILE": "-----BEGIN hush"}, "should be the path of the App's .pem file"),
        ("", {**NO_APP, "COMPASS_GITHUB_TOKEN": "ghp_hush"}, "GitHub refused the credentials"),
        ("", {"COMPASS_LINEAR_CLIENT_SECRET": "hush"}, "The client is invalid"),
        ("", {"COMPASS_TRUNK_API_URL": "ftp://me:hush@127.0.0.1"}, "COMPASS_TRUNK_API_URL should be an http"),
    ],
)
def test_a_mistake_is_named_without_any_secret_and_stores_nothing(compass, arguments, changed, cause):
    with pytest.raises((CommandError, CompassError)) as raised:
        compass("seed_forges", *arguments.split(), **changed)
    assert cause in str(raised.value)
    assert "hush" not in str(raised.value)
    assert not Connection.objects.exists()


def test_syncing_returns_with_everything_read_and_names_what_failed(compass, github, linear, trunk):
    compass(
        "seed_forges", "--github-repos", "acme/web", "--linear-teams", "ENG", "--merge-queues", "acme/api=trunk:main"
    )
    pr = github.repos[0].open_pull_request()
    trunk.add_queue("acme/api").set(pr.number, "pending", sha=pr.head_sha)
    linear.teams[0].create_issue()
    assert compass("sync_forges").splitlines() == [
        "ENG: 1 open issue",
        "acme/api: 1 open pull request, 0 open issues",
        "acme/web: 0 open pull requests, 0 open issues",
    ]
    assert stored(pr).gate == "queued"
    github.inject(faults.status(503), times=None)
    with pytest.raises(CommandError, match=r"^acme/api, acme/web: GitHub is in trouble \(HTTP 503\)\.$"):
        compass("sync_forges")


def test_no_secret_is_stored_in_the_clear_logged_or_shown(
    compass, variables, github, linear, trunk, caplog, visitor, tenant_admin
):
    caplog.set_level("DEBUG")
    compass("seed_forges", "--linear-teams", "ENG", "--merge-queues", "acme/api=trunk:main")
    github.repos[0].open_pull_request()
    compass("sync_forges")

    def echo(call):
        words = " ".join(call.request.headers.get(name, "") for name in ("Authorization", "x-api-token"))
        return faults.json_reply({"message": words, "errors": [{"message": words}]}, 400)

    for fake in (github, linear, trunk):
        fake.inject(echo, times=None)
    with pytest.raises(CommandError, match=r"\[secret\]") as raised:
        compass("sync_forges")
    admin = visitor(tenant_admin)
    paths = [f"forge/connection/{each.pk}/change" for each in Connection.objects.all()]
    pages = [admin.get(f"/admin/{path}/") for path in (*paths, "forge/connection", "merge_queue/mergequeue")]
    assert {page.status_code for page in pages} == {200}
    seen = " ".join([str(raised.value), caplog.text, str(list(Connection.objects.values())), *(p.text for p in pages)])
    secrets = [*github.tokens, github.app.private_key.splitlines()[1], linear.client_secret, linear.access_token]
    assert [each for each in (*secrets, trunk.token, "between-us-two") if each[:40] in seen] == []
    assert not any(each.secret in page.text for each in Connection.objects.all() for page in pages)
