from datetime import timedelta

import pytest

from compass.accounts import services, tasks, throttling
from compass.accounts.models import Account, IdempotencyRecord, Token
from compass.core.errors import PermissionDenied, ResourceExhausted
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, ChannelFactory, UserFactory
from tests.support.clients import Api
from tests.support.tasks import run
from tests.support.threads import at_once


def test_a_new_agents_token_works_and_is_stored_only_as_a_digest(api, user, agent):
    made = api(user).post("agents", {"handle": " @Noor", "display_name": "Noor", "parent": "MIRA"})
    me = Api(made["token"]).get("me")
    assert (me["handle"], me["kind"], me["owner"], me["parent"]) == ("noor", "agent", "ada", "mira")
    assert made["token"][-48:] not in str(list(Token.objects.values()))


@pytest.mark.parametrize(
    ("header", "status"), [("Token {}", 200), ("bearer  {}", 200), ("{}", 401), ("Token {}0", 401)]
)
def test_both_schemes_authenticate(api, user, header, status):
    assert api(user).send("GET", "me", headers={"Authorization": header.format(user.token)}).status_code == status


def test_a_key_does_not_work_under_another_tenants_number(api, user, new_tenant):
    assert Api(f"cmp_{new_tenant().pk}_{user.token[-48:]}").refused("GET", "me")["code"] == "unauthenticated"


def test_users_agents_and_channels_share_one_set_of_handles(api, user, agent):
    ChannelFactory(creator=user, name="team")
    for handles, code in [
        ("ada mira Team", "conflict"),
        (f"me compass everyone -a a_b é {'a' * 40}", "invalid_argument"),
    ]:
        for handle in handles.split():
            error = api(user).refused("POST", "agents", {"handle": handle})
            assert (error["code"], error["field"]) == (code, "handle")


def test_only_users_manage_agents(api, agent):
    for method, path, body in [
        ("POST", "agents", {"handle": "x"}),
        ("PATCH", "agents/mira", {}),
        ("POST", "agents/mira/token", None),
        ("POST", "enrolment-keys", None),
    ]:
        assert api(agent).refused(method, path, body)["code"] == "permission_denied"


def test_two_moves_at_once_cannot_make_a_cycle(api, user):
    AgentFactory(owner=user, handle="a"), AgentFactory(owner=user, handle="b")
    moves = at_once(
        lambda: api(user).send("PATCH", "agents/a", {"parent": "b"}).status_code,
        lambda: api(user).send("PATCH", "agents/b", {"parent": "a"}).status_code,
    )
    assert sorted(moves) == [200, 400]
    assert api(user).refused("PATCH", "agents/a", {"parent": "a"})["field"] == "parent"


def test_rotating_or_retiring_revokes_the_token(api, user, agent):
    fresh = Api(api(user).post("agents/mira/token")["token"])
    assert api(agent).refused("GET", "me")["code"] == "unauthenticated"
    fresh.patch("boards/me", {})
    api(user).patch("agents/mira", {"retired": True})
    assert api(user).get("roster")["results"] == []
    assert api(user).get("boards/mira")["version"] == 1
    api(user).patch("agents/mira", {"retired": False})
    assert fresh.refused("GET", "me")["code"] == "unauthenticated"


def test_an_enrolment_key_only_ever_makes_new_agents(api, user, agent):
    key = Api(api(user).post("enrolment-keys")["token"])
    made = at_once(*[lambda: key.post("enrol", {"name": "Mira"})["handle"]] * 3)
    assert sorted(made) == ["mira-2", "mira-3", "mira-4"]
    for name, handle in {"fix/Login_Page.v2": "fix-login-page-v2", "日本": "agent", "me": "me-2"}.items():
        assert key.post("enrol", {"name": name})["handle"] == handle
    assert key.get("me")["kind"] == "enrolment_key"
    assert key.refused("GET", "roster")["code"] == "permission_denied"
    assert key.refused("POST", "agents/mira/token")["code"] == "permission_denied"


def test_a_repeated_idempotency_key_returns_the_first_result(api, user):
    headers = {"Idempotency-Key": "k"}
    first, second = at_once(*[lambda: api(user).post("agents", {"handle": "noor"}, headers=headers)] * 2)
    assert first == second
    assert first["token"] not in IdempotencyRecord.objects.get().result
    assert api(user).refused("POST", "agents", {"handle": "other"}, headers=headers)["code"] == "conflict"


def test_admins_see_no_more_boards_than_members(api, tenant, tenant_admin, user, agent):
    peer = AgentFactory(owner=UserFactory(tenant=tenant))
    assert api(tenant_admin).refused("GET", "boards/mira")["code"] == "not_found"
    ChannelFactory(creator=user, members=[agent, peer], open=True)
    assert api(peer).get("boards/mira")["agent"] == "mira"
    assert api(tenant_admin).refused("GET", "boards/mira")["code"] == "not_found"


def test_activity_is_one_line_of_140_characters(api, agent):
    assert api(agent).put("me/activity", {"activity": "a\nb" + "c" * 200})["activity"] == "a b" + "c" * 137


def test_presence_lapses_after_an_agents_last_call(api, user, agent, time_machine):
    time_machine.move_to("2030-01-01")
    api(agent).get("me")
    for minutes, presence in [(4, "working"), (2, "idle"), (55, "offline")]:
        time_machine.shift(timedelta(minutes=minutes))
        run(tasks.announce_presence_timeouts, user.tenant_id)
        assert api(user).get("roster")["results"][0]["presence"] == presence
        assert Account.objects.get(pk=agent.pk).announced_presence == presence


def test_a_token_past_its_rate_is_told_when_to_return(api, user, agent, settings, time_machine):
    time_machine.move_to("2030-01-01T00:00:45Z", tick=False)
    settings.RATE_LIMIT_PER_MINUTE = 2
    assert [api(agent).send("GET", "me").status_code for _ in range(3)] == [200, 200, 429]
    assert api(agent).send("GET", "me").headers["Retry-After"] == "15"
    assert api(user).send("GET", "me").status_code == 200


def test_processes_share_a_count_to_within_a_hundredth_of_the_limit(agent, time_machine):
    time_machine.move_to("2030-01-01T00:00:45Z", tick=False)
    for calls in (605, 400):
        throttling.tallies.cache_clear()  # As another process.
        for _ in range(calls):
            throttling.count_call(f"of {agent.tenant_id}", 1000)
    with pytest.raises(ResourceExhausted):
        throttling.count_call(f"of {agent.tenant_id}", 1000)


def test_a_damaged_cookie_leads_to_signing_in(visitor, user):
    damaged = {"Cookie": r'compass_session="abcdefgh\000"'}
    assert visitor(user).request("GET", "/fleet", headers=damaged).status_code == 302


def test_the_cookie_writes_only_with_its_csrf_token(visitor, user):
    person = visitor(user)
    assert person.request("POST", "/api/v1/enrolment-keys").json()["code"] == "permission_denied"
    assert person.post("/api/v1/enrolment-keys").status_code == 201


def test_a_wrong_route_or_method_is_a_json_error(api, user):
    assert api(user).refused("GET", "me/")["code"] == "not_found"
    assert api(user).refused("DELETE", "me")["code"] == "method_not_allowed"
    assert api(user).refused("OPTIONS", "me")["code"] == "method_not_allowed"


def test_a_selection_is_retired_whole_or_not_at_all(tenant, user, agent):
    second, foreign = AgentFactory(owner=user), AgentFactory(owner=UserFactory(tenant=tenant))
    with pytest.raises(PermissionDenied), tenant_scope(tenant.pk):
        services.retire_agents(user, [agent, foreign])
    with tenant_scope(tenant.pk):
        assert services.retire_agents(user, [agent]) == [agent]
        assert services.retire_agents(user, [agent, second]) == [second]
    assert set(Account.objects.exclude(retired_at=None)) == {agent, second}
