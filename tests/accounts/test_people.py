"""Inviting people, changing their role, and deactivating them."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from compass.accounts import people, services, tokens
from compass.accounts.models import Account, Token
from compass.accounts.schemas import UserPatch
from compass.core import listening
from compass.core.errors import CompassError
from compass.core.tenancy import tenant_scope
from compass.inbox.models import Destination
from tests.asks.samples import ask
from tests.factories import AgentFactory, UserFactory, write_board
from tests.support.clients import Api, Visitor, eventually
from tests.support.threads import at_once

PASSWORD = "a long enough phrase"


@pytest.fixture
def admin(api, tenant_admin):
    return api(tenant_admin)


def join(invited, **form):
    """Returns the person who opened the invitation and pressed its button, and the answer that they got."""
    person, path = Visitor(), urlsplit(invited["sign_in_url"]).path
    person.get("/sign-in")
    return person, person.post(path, form)


def listed(admin, handle):
    return next(each for each in admin.get("users")["results"] if each["handle"] == handle)


def test_an_invitation_signs_in_once_and_only_by_a_click(admin, tenant):
    invited = admin.post("users", {"handle": " @Bob ", "display_name": "Bob <B>"})
    assert invited.items() >= {"handle": "bob", "admin": False, "active": True, "joined": False}.items()
    path = urlsplit(invited["sign_in_url"]).path
    for headers in ({}, {"Sec-Fetch-Mode": "navigate", "Sec-Fetch-User": "?1"}):
        assert "Join as @bob" in Visitor().request("GET", path, headers=headers).text
    assert Api(path.rpartition("/")[2]).refused("GET", "me")["code"] == "unauthenticated"
    assert "too common" in join(invited, password="1234567890")[1].text

    bob, answer = join(invited, password=PASSWORD)
    assert (answer.headers["Location"], "@bob" in bob.get("/fleet").text) == ("/", True)
    assert "has been used" in join(invited)[1].text
    assert listed(admin, "bob").items() >= {"joined": True, "invitation_expires_at": None}.items()
    bob.post("/sign-out")
    assert bob.post("/sign-in", {"handle": f"{tenant.slug}/bob", "password": PASSWORD}).status_code == 302


def test_an_invitation_lasts_a_week_and_can_be_replaced_or_withdrawn(admin, time_machine):
    time_machine.move_to("2030-01-01")
    first = admin.post("users", {"handle": "bob"})
    second = admin.post("users/BOB/invitation")
    assert join(first)[1].status_code == 401
    admin.delete("users/bob/invitation")
    assert (join(second)[1].status_code, listed(admin, "bob")["invitation_expires_at"]) == (401, None)
    third = admin.post("users/bob/invitation")
    time_machine.shift(timedelta(days=7, seconds=1))
    assert join(third)[1].status_code == 401
    fourth = admin.post("users/bob/invitation")
    time_machine.shift(timedelta(days=6, hours=23))
    assert join(fourth)[1].status_code == 302


def test_an_admin_gets_no_link_to_someone_who_has_joined(admin, tenant, user, visitor):
    by_token, by_link = (admin.post("users", {"handle": handle}) for handle in ("bob", "cy"))
    with tenant_scope(tenant.pk):
        tokens.issue(Account.objects.get(handle="bob"))
    visitor(Account.objects.get(handle="cy"))
    assert [join(each)[1].status_code for each in (by_token, by_link)] == [401, 401]
    for handle in ("ada", "bob", "cy"):
        admin.patch(f"users/{handle}", {"active": False})
        assert "sign_in_url" not in admin.patch(f"users/{handle}", {"active": True})
        assert "has joined" in admin.refused("POST", f"users/{handle}/invitation")["detail"]
        assert admin.refused("POST", "users", {"handle": handle})["code"] == "conflict"


@pytest.mark.parametrize("change", [{"admin": False}, {"active": False}])
def test_the_links_that_an_admin_has_seen_end_with_their_role(api, admin, tenant, change):
    leaving = UserFactory(tenant=tenant, admin=True)
    theirs, mine = api(leaving).post("users", {"handle": "bob", "admin": True}), admin.post("users", {"handle": "cy"})
    admin.patch(f"users/{leaving}", change)
    assert [join(each)[1].status_code for each in (theirs, mine)] == [401, 302]


def test_the_last_admin_stays_until_another_has_joined(admin):
    for change in ({"admin": False}, {"active": False}):
        assert "only tenant admin." in admin.refused("PATCH", "users/root", change)["detail"]
    invited = admin.post("users", {"handle": "bob", "admin": True})
    assert "who has joined" in admin.refused("PATCH", "users/root", {"admin": False})["detail"]
    join(invited)
    assert admin.patch("users/root", {"admin": False})["admin"] is False
    assert admin.refused("GET", "users")["code"] == "permission_denied"


@pytest.mark.parametrize("targets", [("root", "bob"), ("bob", "root")])
def test_two_admins_cannot_remove_themselves_or_each_other_at_once(tenant, tenant_admin, targets):
    def deactivate(actor, handle):
        return tenant_scope(tenant.pk)(lambda: people.change(actor, handle, UserPatch(active=False)))

    actors = tenant_admin, UserFactory(tenant=tenant, handle="bob", admin=True)
    outcomes = at_once(*map(deactivate, actors, targets))
    assert sum(isinstance(each, CompassError) for each in outcomes) == 1
    assert Account.objects.filter(is_admin=True, retired_at=None).count() == 1


def test_deactivating_ends_all_that_a_person_holds_and_reactivating_revives_none(
    api, admin, visitor, tenant, user, agent, repo
):
    browser, key = visitor(user), api(user).post("enrolment-keys")["token"]
    api(user).put("me/forge-identities/github", {"token": repo.fake.add_token("ann")})
    Destination.objects.create(user=user, label="phone")
    asked = ask(api(agent), {"text": "Which?"})
    with tenant_scope(tenant.pk):
        services.set_password(user, PASSWORD)
    sign_in = lambda: browser.post("/sign-in", {"handle": f"{tenant.slug}/ada", "password": PASSWORD})  # noqa: E731

    assert admin.patch("users/ada", {"active": False}).items() >= {"active": False, "agents": 0}.items()
    assert sign_in().status_code == 401
    with tenant_scope(tenant.pk):
        late = tokens.issue(user)  # By a call that had read the account before.
    admin.patch("users/ada", {"active": True})
    for token in (user.token, agent.token, key, late):
        assert Api(token).refused("GET", "me")["code"] == "unauthenticated"
    assert (user.destinations.count(), user.forge_identities.count()) == (0, 0)
    assert (browser.get("/fleet").status_code, sign_in().status_code) == (302, 302)
    assert browser.get(f"/api/v1/asks/{asked['id']}").json()["state"] == "withdrawn"


def test_deactivating_ends_their_waits_and_their_agents_at_once(api, admin, tenant, user, agent, monkeypatch):
    monkeypatch.setattr(listening, "_RECHECK_SECONDS", 60)
    other = UserFactory(tenant=tenant)
    api(other).put("me/teammates", {"users": ["ada"]})
    asked = ask(api(AgentFactory(owner=other)), {"text": "Which?"})
    waits = [(user, "GET", f"asks/{asked['id']}?wait=25", None), (agent, "POST", "notices/wait", {"seconds": 25})]
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(api(who).refused, *call) for who, *call in waits]
        eventually(lambda: (it := listening._listener) and it.live.is_set() and len(it._receivers[tenant.pk]) == 2)
        admin.patch("users/ada", {"active": False})
        assert ["deactivated" in each.result(timeout=15)["detail"] for each in waiting] == [True, True]


def test_a_leavers_agents_can_go_to_a_colleague_with_their_work(api, admin, tenant, user, agent):
    heir, worker = UserFactory(tenant=tenant, handle="bob"), AgentFactory(owner=user, parent="mira")
    dormant = AgentFactory(owner=user, parent="mira")
    Account.objects.filter(pk=dormant.pk).update(dormant_since=timezone.now())
    write_board(worker, tasks=[{"key": "locks", "title": "Fix the locks"}])
    asked = ask(api(worker), {"text": "Which?"})
    for wrong in ({"agents_to": "bob"}, *({"active": False, "agents_to": to} for to in ("ada", "mira", "nobody"))):
        assert admin.refused("PATCH", "users/ada", wrong)["field"] == "agents_to"
    admin.patch("users/ada", {"active": False, "agents_to": "@Bob"})
    assert api(heir).get(f"boards/{worker}")["tasks"][0]["title"] == "Fix the locks"
    assert api(heir).get(f"asks/{asked['id']}")["state"] == "open"
    assert (Account.objects.get(pk=worker.pk).parent, listed(admin, "bob")["agents"]) == (agent, 2)
    assert not tokens.usable().filter(account__in=[agent, worker], kind=Token.Kind.API)
    dormant.refresh_from_db()
    assert (dormant.owner, dormant.parent, dormant.is_active) == (user, None, False)


def test_the_list_pages_through_users_and_has_no_agents(admin, user, agent):
    first = admin.get("users", limit=1)
    second = admin.get("users", limit=1, cursor=first["next"])
    assert [(each["handle"], each["agents"]) for each in first["results"] + second["results"]] == [
        ("ada", 1),
        ("root", 0),
    ]
    assert second["next"] is None
    assert admin.refused("PATCH", "users/mira", {"admin": True})["code"] == "not_found"


def test_the_page_leaves_out_those_long_deactivated_until_asked(admin, visitor, tenant_admin, user, time_machine):
    admin.patch("users/ada", {"active": False})
    page = visitor(tenant_admin)
    assert 'id="person-ada"' in page.get("/settings/people").text
    time_machine.move_to(time.time() + 3600)
    queries = [{}, {"old": 1}, {"person": " @AD"}, {"person": "root"}]
    shown = ['id="person-ada"' in page.get("/settings/people", **query).text for query in queries]
    assert shown == [False, True, True, False]
