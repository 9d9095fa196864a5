import pytest

from forge.gates import Gate
from forge.models import Connection
from tests.factories import UserFactory
from tests.forge.factories import connect, grant, issue, pull_request, subscribe


def refs(page):
    return [row["ref"] for row in page["results"]]


def test_a_list_holds_only_what_the_viewers_grants_cover(api, tenant, new_tenant, user):
    grant(user, "acme/api")
    for ref in ("acme/api#1", "acme/secret#1"):
        pull_request(tenant, ref)
    issue(tenant, "acme/api#2"), issue(tenant, "ENG-1")
    assert refs(api(user).get("pull-requests")) == ["acme/api#1"]
    assert refs(api(user).get("pull-requests", ref="acme/secret#1")) == []
    assert refs(api(user).get("issues")) == ["acme/api#2"]


def test_pull_requests_can_be_filtered_by_gate_and_paged(api, tenant, tenant_admin):
    for number, gate in enumerate(Gate, 1):
        assert pull_request(tenant, f"acme/api#{number}", gate=gate).gate == gate
    first = api(tenant_admin).get(
        "pull-requests", gate=["Awaiting-Review", "queued", "draft"], repo="ACME/api", limit=2
    )
    second = api(tenant_admin).get("pull-requests", gate=["awaiting_review", "queued", "draft"], cursor=first["next"])
    assert [row["gate"] for row in first["results"] + second["results"]] == ["awaiting_review", "draft", "queued"]
    assert (second["results"][0]["queue_entry"]["state"], second["next"]) == ("queued", None)


def test_an_issue_is_found_by_its_pasted_address(api, tenant, tenant_admin):
    issue(tenant, "ENG-1"), issue(tenant, "ENG-2", status="Doing", type="started")
    (found,) = api(tenant_admin).get("issues", ref="https://linear.app/acme/issue/ENG-2/a-problem")["results"]
    assert (found["ref"], found["issue_state"], found["tracker_status"]) == ("ENG-2", "in_progress", "Doing")


@pytest.mark.parametrize(("field", "value"), [("ref", "#12"), ("repo", "a/b/c"), ("gate", "open"), ("cursor", "x")])
def test_a_bad_filter_is_named(api, user, field, value):
    error = api(user).refused("GET", "pull-requests", params={field: value})
    assert (error["code"], error["field"].removesuffix("[0]")) == ("invalid_argument", field)


def test_the_owning_agent_is_named_only_to_those_who_see_it(api, tenant, user, agent):
    stranger = UserFactory(tenant=tenant)
    grant(user), grant(stranger)
    pull_request(tenant, owner=agent)
    assert [api(each).get("pull-requests")["results"][0]["owner"] for each in (user, stranger)] == ["mira", None]


def test_link_rules_gain_a_team_once_the_workspace_is_known(api, tenant, user, github, linear):
    def templates():
        return {rule["prefix"]: rule["url_template"] for rule in api(user).get("link-rules")["results"]}

    subscribe(tenant, "2ENG")
    assert templates() == {"": "https://github.com/{owner}/{repo}/issues/{number}"}
    connect(tenant, "github", api_url=github.enterprise_url, secret=github.token)
    connect(tenant, "linear", api_url=linear.graphql_url, secret=linear.api_key)
    Connection.objects.filter(service="linear").update(workspace="acme")
    assert templates() == {
        "": github.url + "/{owner}/{repo}/issues/{number}",
        "2ENG": "https://linear.app/acme/issue/2ENG-{number}",
    }
    assert len(github.log) == len(linear.log) == 0
