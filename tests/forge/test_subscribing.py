"""An admin's subscriptions and grants, over REST and on the Repositories page."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from boards.services import record_worked_branch
from compass.core.tenancy import tenant_scope
from compass.web.views.repositories import settings_section
from forge.models import Grant, Subscription
from forge.schemas import NewSubscription
from forge.setup import listings
from merge_queue.models import MergeQueue
from tests.factories import AgentFactory, write_board
from tests.forge.factories import connect, subscribe
from tests.forge.steps import sweep
from tests.support import tasks


@pytest.fixture
def admin(api, tenant_admin):
    return api(tenant_admin)


@pytest.fixture
def person(visitor, tenant_admin):
    signed_in = visitor(tenant_admin)
    signed_in.get("/settings")
    return signed_in


def names(page):
    return [each["repo"] for each in page["results"]]


def choices(person, **query):
    return re.findall(r'<li id="choice-([^"]+)"', person.get("/settings/repositories", **query).text)


def test_a_long_list_is_read_once_and_then_searched_and_paged(admin, tenant, github):
    connect(tenant, "github", api_url=github.url, secret=github.token)
    expected = sorted(github.add_repo(f"Acme/Service-{number}").full_name.lower() for number in range(230))
    first = admin.get("connections/github/repos", limit=200)
    assert names(first) + names(admin.get("connections/github/repos", cursor=first["next"])) == expected
    assert names(admin.get("connections/github/repos", query=" 229  SERVICE")) == ["acme/service-229"]
    assert (
        names(admin.get("connections/github/repos", query="git@github.com:Acme/Service-228.git")) == expected[144:145]
    )
    assert (len(github.log), first["complete"]) == (3, True)


def test_a_list_past_the_limit_says_so_and_the_rest_can_be_subscribed(admin, github, repo, monkeypatch):
    monkeypatch.setattr(listings, "MOST_LISTED", 1)
    github.add_repo("acme/web")
    page = admin.get("connections/github/repos")
    assert (names(page), page["complete"]) == (["acme/api"], False)
    assert admin.post("subscriptions", {"repo": "acme/web"})["repo"] == "acme/web"


def test_an_app_lists_what_its_installations_were_given_and_linear_its_teams(admin, github, repo, team):
    github.add_repo("acme/hidden"), github.install("acme", repos=[repo])
    github.add_repo("other/site").archived = True
    github.add_repo("paused/site"), github.installations["paused"].suspend()
    assert admin.get("connections/github/repos")["results"] == [
        {"repo": "acme/api", "description": "", "archived": False, "subscribed": True},
        {"repo": "other/site", "description": "", "archived": True, "subscribed": False},
    ]
    assert [each["description"] for each in admin.get("connections/linear/repos")["results"]] == ["Team ENG"]


def test_subscribing_checks_the_name_and_starts_the_first_sweep(admin, tenant, github, repo):
    web = github.add_repo("acme/web")
    web.open_pull_request(), web.open_issue(), web.rename("site")
    made = admin.post("subscriptions", {"service": "github", "repo": " https://github.com/Acme/Web/ "})
    assert made.items() >= {"repo": "acme/site", "health": "unread", "synced": False, "pull_requests": 0}.items()
    assert admin.post("subscriptions", {"repo": "acme/site"})["id"] == made["id"]
    tasks.run_held(), tasks.run_held()
    synced = {"id": made["id"], "health": "working", "synced": True, "pull_requests": 1, "issues": 1}
    assert admin.get("subscriptions")["results"][1].items() >= synced.items()
    assert admin.get("grants")["results"] == []
    assert admin.refused("POST", "subscriptions", {"repo": "acme/missing"})["code"] == "not_found"
    assert "Add a Linear connection" in admin.refused("POST", "subscriptions", {"repo": "eng"})["detail"]
    github.add_repo("weak/api"), github.install("weak", permissions={"metadata": "read"})
    assert "The App lacks" in admin.refused("POST", "subscriptions", {"repo": "weak/api"})["detail"]
    admin.delete(f"subscriptions/{made['id']}")
    assert names(admin.get("subscriptions")) == ["acme/api"]


def test_a_repeat_with_the_same_key_does_not_subscribe_again(admin, github, repo):
    call = {"body": {"repo": github.add_repo("acme/web").full_name}, "headers": {"Idempotency-Key": "once"}}
    made = admin.post("subscriptions", **call)
    admin.delete(f"subscriptions/{made['id']}")
    assert (admin.post("subscriptions", **call), Subscription.objects.count()) == (made, 1)


def test_the_agents_of_the_admin_who_ticks_a_repository_see_its_gates(api, person, tenant, tenant_admin, github, repo):
    pr, own = github.add_repo("acme/web").open_pull_request(), AgentFactory(owner=tenant_admin)
    write_board(own, tasks=[{"key": "a", "title": "A", "primary_ref": pr.ref}])
    assert person.post("/do/subscriptions", {"service": "github", "repo": "acme/web"}).status_code == 200
    sweep(tenant)
    assert [each["gate"] for each in api(own).get("boards/me")["refs"]] == ["awaiting_review"]
    assert [str(each) for each in Grant.objects.all()] == ["write on acme/web for root"]


def test_a_grant_opens_rows_until_it_is_revoked(admin, api, tenant, user, agent, repo):
    repo.open_pull_request(), sweep(tenant)
    given = admin.post("grants", {"account": " @Ada", "repo": "ACME/*"})
    held = {"account": "ada", "service": "github", "repo": "acme/*", "level": "read", "active": True}
    assert given == {"id": given["id"], **held}
    assert len(api(agent).get("pull-requests")["results"]) == 1
    assert admin.post("grants", {"account": "ada", "repo": "acme/*", "level": "Write"})["id"] == given["id"]
    assert admin.get("grants")["results"] == [given | {"level": "write"}]
    admin.delete(f"grants/{given['id']}")
    assert api(agent).get("pull-requests")["results"] == []
    assert admin.refused("POST", "grants", {"account": "nobody", "repo": "acme/api"})["field"] == "account"


def test_a_grant_on_an_owner_is_for_the_forge_that_has_its_repositories(admin, user, repo):
    Subscription.objects.create(repo="home/notes", service="gitea")
    assert admin.post("grants", {"account": "ada", "repo": "home/*"})["service"] == "gitea"
    Subscription.objects.create(repo="acme/notes", service="gitea")
    assert admin.refused("POST", "grants", {"account": "ada", "repo": "acme/*"})["field"] == "service"


def test_an_owners_bare_name_is_not_taken_for_a_team(admin, tenant, user, repo, team):
    assert "write acme/*" in admin.refused("POST", "grants", {"account": "ada", "repo": "Acme"})["detail"]
    assert "as owner/name" in admin.refused("POST", "subscriptions", {"service": "github", "repo": "api"})["detail"]
    subscribe(tenant, "ACME")
    assert admin.post("grants", {"account": "ada", "repo": "Acme"})["service"] == "linear"


def test_a_deactivated_users_grant_stays_but_does_not_pass_for_a_reader(admin, person, user, repo):
    admin.post("grants", {"account": "ada", "repo": "acme/api"})
    assert "Nobody has a grant" not in person.get("/settings/repositories").text
    admin.patch("users/ada", {"active": False})
    page = person.get("/settings/repositories").text
    assert ("Nobody has a grant" in page, "(deactivated)" in page) == (True, True)
    assert [each["active"] for each in admin.get("grants")["results"]] == [False]


@pytest.mark.parametrize(
    ("pasted", "name"),
    [
        ("https://github.com/Acme/API/pull/7/files#diff-1", "acme/api"),
        ("https://github.com/acme/api?tab=readme-ov-file", "acme/api"),
        ("http://git.example.com:3000/acme/issues/src/branch/main/", "acme/issues"),
        ("https://linear.app/acme/team/ENG/active", "ENG"),
    ],
)
def test_the_address_of_one_of_its_pages_names_a_repository_or_a_team(pasted, name):
    assert (NewSubscription.parse({"repo": pasted}).repo, listings.search_words(pasted)) == (name, [name.lower()])


def test_one_wrong_handle_among_several_grants_nothing(person, user, agent, repo):
    assert "no account" in person.post("/do/grants", {"account": "ada, nobody", "repo": "acme/api"}).text
    assert not Grant.objects.exists()
    person.post("/do/grants", {"account": "@Ada; mira,", "repo": "acme/api", "level": "write"})
    assert Grant.objects.filter(level="write").count() == 2


def test_where_the_admins_agents_work_comes_first_and_nobody_elses_is_told(person, tenant_admin, agent, github, repo):
    github.add_repo("acme/web"), github.add_repo("acme/zebra")
    own = AgentFactory(owner=tenant_admin)
    write_board(own, halt={"kind": "blocked", "ref": "elsewhere/fork#7"})
    with tenant_scope(own.tenant_id):
        record_worked_branch(own, "acme/zebra", "fix"), record_worked_branch(agent, "ada/private", "fix")
    person.get("/settings/connections/github/repositories")
    requests = len(github.log)
    assert choices(person) == [f"github-{name}" for name in ("acme/zebra", "elsewhere/fork", "acme/api", "acme/web")]
    assert choices(person, q="WEB") == ["github-acme/web"]
    assert choices(person, q="https://github.com/new/name") == ["github-new/name"]
    assert len(github.log) == requests


def test_the_empty_bridge_names_the_next_step(person, tenant, github):
    assert "Connect a forge" in person.get("/bridge").text
    connect(tenant, "github", api_url=github.url, secret=github.token)
    assert "Choose repositories" in person.get("/bridge").text


def test_what_a_forge_says_of_a_repository_stays_text(person, team):
    team.name = "<img src=x>"
    person.get("/settings/connections/linear/repositories")
    assert "&lt;img src=x&gt;" in person.get("/settings/repositories").text


def test_a_queue_is_set_and_removed_on_its_row(person, repo):
    path = f"/do/subscriptions/{Subscription.objects.get().pk}/queue"
    assert "needs a Trunk connection" in person.post(path, {"provider": "trunk", "branch": "main"}).text
    person.post(path, {"provider": "github", "branch": " refs/heads/next "})
    assert "GitHub's queue into next" in person.get("/settings/repositories").text
    person.post(path, {"provider": "", "branch": "next"})
    assert not MergeQueue.objects.exists()


def test_the_page_takes_no_more_queries_for_more_subscriptions(rf, tenant, tenant_admin, repo):
    request = rf.get("/")
    request.user = tenant_admin

    def queries():
        with tenant_scope(tenant.pk), CaptureQueriesContext(connection) as captured:
            settings_section(request)
        return len(captured)

    queries()
    few = queries()
    for number in range(30):
        MergeQueue.objects.create(subscription=subscribe(tenant, f"acme/{number}"), provider="github")
    assert queries() == few
