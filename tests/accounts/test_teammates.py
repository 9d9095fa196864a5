import time
from concurrent.futures import ThreadPoolExecutor

from asks.selectors import waiting_on
from compass.accounts import channels
from compass.accounts.models import Account, Channel
from compass.core import listening
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory, UserFactory
from tests.support.clients import eventually


def test_the_list_is_replaced_whole_or_not_at_all(api, tenant, user, agent, colleague):
    UserFactory(tenant=tenant, handle="cy")
    client = api(user)
    assert client.put("me/teammates", {"users": ["Cy ", "", "@bob", "cy"]}) == {"users": ["bob", "cy"], "shared_by": []}
    for handle, code in [("nobody", "not_found"), ("mira", "not_found"), ("ada", "invalid_argument")]:
        refusal = client.refused("PUT", "me/teammates", {"users": ["bob", handle]})
        assert (refusal["code"], refusal["field"]) == (code, "users[1]")
    assert client.refused("PUT", "me/teammates", {})["field"] == "users"
    assert api(agent).refused("PUT", "me/teammates", {"users": []})["code"] == "permission_denied"
    assert client.get("me/teammates")["users"] == ["bob", "cy"]
    assert api(colleague).get("me/teammates") == {"users": [], "shared_by": ["ada"]}


def test_a_teammate_sees_future_agents_and_answers_the_asks_that_they_can_read(api, tools, user, agent, colleague):
    api(user).put("me/teammates", {"users": ["bob"]})
    later = AgentFactory(owner=user, handle="later")
    ChannelFactory(creator=user, name="private", members=[user, later])
    ChannelFactory(creator=user, name="open", open=True, members=[user, later])
    home, public, private = (ask(api(later), channel=name) for name in ("later", "open", "private"))
    direct = ask(api(later), to="mira")

    assert [each["handle"] for each in api(colleague).get("roster", scope="all")["results"]] == ["later", "mira"]
    assert [each.id for each in waiting_on(colleague, team=True)] == [home["id"], public["id"]]
    assert waiting_on(colleague) == []
    for asked in (private, direct):
        assert api(colleague).refused("GET", f"asks/{asked['id']}")["code"] == "not_found"
    assert answer(api(colleague), home)["answered_by"] == answer(api(colleague), public)["answered_by"] == "bob"
    assert 'by="bob" role="person"' in tools(later).call("comms_wait_for_answer", ask_id=home["id"])


def test_sharing_goes_one_way_and_no_further(api, tenant, user, agent, colleague):
    third, bobs = UserFactory(tenant=tenant, handle="cy"), AgentFactory(owner=colleague, handle="zed")
    api(user).put("me/teammates", {"users": ["bob"]}), api(colleague).put("me/teammates", {"users": ["cy"]})
    for viewer, handle in [(third, "mira"), (bobs, "mira"), (user, "zed")]:
        for path in (f"boards/{handle}", f"channels/{handle}/messages"):
            assert api(viewer).refused("GET", path)["code"] == "not_found"
    api(agent).post("messages", {"to": AgentFactory(owner=user).handle, "text": "Hi"})
    accounts = Account.objects.in_bulk()
    for channel in Channel.objects.all():
        by_http = {key for key, each in accounts.items() if channel in channels.readable(each)}
        assert channels.readers_of_channel(channel.pk, accounts) == by_http


def test_taking_it_back_ends_a_waiting_request_at_once(api, user, agent, colleague, monkeypatch):
    monkeypatch.setattr(listening, "_RECHECK_SECONDS", 60)
    api(user).put("me/teammates", {"users": ["bob"]})
    path = f"asks/{ask(api(agent))['id']}?wait=25"
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(api(colleague).refused, "GET", path)
        eventually(lambda: (each := listening._listener) and each.live.is_set() and each._receivers[user.tenant_id])
        taken_back = time.monotonic()
        api(user).put("me/teammates", {"users": []})
        assert wait.result()["code"] == "not_found"
    assert time.monotonic() - taken_back < 20  # Woken, and not timed out.


def test_the_pages_say_who_reads_a_home_channel(api, visitor, user, agent, colleague):
    owner, teammate = visitor(user), visitor(colleague)
    assert "also read by" not in owner.get("/channels/mira").text
    assert "There is no user" in owner.post("/do/teammates", {"users": "bob nobody"}).text
    assert owner.post("/do/teammates", {"users": " @Bob, bob;"}).is_success
    assert 'also read by <a href="/settings/teammates">@bob<' in owner.get("/channels/mira").text
    assert "As a teammate of @ada" in teammate.get("/channels/mira").text
    assert 'id="shared-by-ada"' in teammate.get("/settings/teammates").text
    assert 'href="/channels/mira"' in teammate.get("/agents/mira").text
    owner.post("/do/teammates/bob/remove")
    assert teammate.get("/channels/mira").status_code == 404
