from compass.accounts.models import Account
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory
from tests.forge.factories import grant, pull_request


def test_only_a_tenant_admin_changes_an_owner(api, user, agent, colleague, tenant_admin):
    for caller, change, code in [
        (user, {"owner": "bob"}, "permission_denied"),
        (colleague, {"owner": "bob"}, "not_found"),
        (tenant_admin, {"display_name": "Mine"}, "not_found"),
        (tenant_admin, {"owner": "mira"}, "not_found"),
        (tenant_admin, {"owner": "bob", "parent": "nobody"}, "not_found"),
    ]:
        assert api(caller).refused("PATCH", "agents/mira", change)["code"] == code
    assert api(tenant_admin).refused("PATCH", "agents/ada", {"owner": "bob"})["code"] == "not_found"
    assert api(user).patch("agents/mira", {"owner": "@Ada"})["owner"] == "ada"


def test_an_agent_takes_its_home_to_the_new_owner_and_nothing_of_the_old_ones(
    api, tools, tenant, user, colleague, tenant_admin
):
    AgentFactory(owner=user, handle="lead"), AgentFactory(owner=colleague, handle="boss")
    mira = AgentFactory(owner=user, handle="mira", parent="lead")
    child = AgentFactory(owner=user, handle="child", parent="mira")
    ChannelFactory(creator=user, name="private", members=[user, mira])
    ChannelFactory(creator=colleague, name="bobs", members=[colleague, mira])
    at_home, elsewhere = ask(api(mira)), ask(api(mira), channel="private")
    for owner, repo in ((user, "acme/old"), (colleague, "acme/new")):
        grant(owner, repo), pull_request(tenant, f"{repo}#1")

    changed = api(tenant_admin).patch("agents/mira", {"owner": "bob", "parent": "boss"})
    assert (changed["owner"], changed["parent"], api(child).get("me")["parent"]) == ("bob", "boss", None)
    assert api(mira).refused("GET", "pull-requests")["code"] == "unauthenticated"
    mira.token = api(colleague).post("agents/mira/token")["token"]
    assert [each["ref"] for each in api(mira).get("pull-requests")["results"]] == ["acme/new#1"]
    assert [each["name"] for each in api(mira).get("channels")["results"]] == ["bobs", "mira"]
    for viewer, path in [
        (user, "boards/mira"),
        (user, "channels/mira/messages"),
        (colleague, "channels/private/messages"),
    ]:
        assert api(viewer).refused("GET", path)["code"] == "not_found"
    answer(api(colleague), at_home, "From bob"), answer(api(user), elsewhere, "From ada")
    told = tools(mira).call("compass_set_status", activity="Moved")
    assert 'by="bob" role="owner"' in told
    assert 'by="ada" role="person"' in told


def test_the_admin_changes_an_owner_in_the_same_way(visitor, user, agent, colleague, tenant_admin):
    worker, browser = AgentFactory(owner=user, parent="mira"), visitor(tenant_admin)
    path = f"/admin/accounts/agent/{worker.pk}/change/"
    browser.get(path)
    assert browser.post(path, {"owner": colleague.pk, "parent": agent.pk}).status_code == 302
    worker = Account.objects.get(pk=worker.pk)
    assert (worker.owner, worker.parent, worker.home.creator) == (colleague, None, colleague)
