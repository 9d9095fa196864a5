import re

import pytest

from compass.accounts.models import Account
from tests.support.clients import Api


@pytest.fixture
def root(visitor, tenant_admin):
    return visitor(tenant_admin)


def test_a_member_is_refused(visitor, user):
    assert visitor(user).get("/admin/").status_code == 403


def test_an_agent_made_in_the_admin_has_a_home_and_a_token_shown_once(root, user):
    assert root.post("/admin/accounts/agent/add/", {"handle": "Noor", "owner": user.pk}).status_code == 302
    token = re.search(r"cmp_\w+", root.get("/admin/accounts/agent/").text)[0]
    assert Api(token).get("me")["owner"] == "ada"
    assert Account.objects.get(handle="noor").home.name == "noor"
    assert token not in root.get("/admin/accounts/agent/").text


def test_a_services_refusal_keeps_what_was_typed(root, user, agent):
    page = root.post("/admin/accounts/user/add/", {"handle": "mira", "display_name": "Typed"})
    assert "is taken" in page.text
    assert 'value="Typed"' in page.text
    page = root.post(f"/admin/accounts/agent/{agent.pk}/change/", {"parent": agent.pk})
    assert "cannot be @mira itself" in page.text


def test_retiring_a_user_ends_their_session_and_their_agents(root, visitor, api, user, agent):
    person = visitor(user)
    root.post(f"/admin/accounts/user/{user.pk}/change/", {"retired": "on"})
    assert person.get("/fleet").headers["Location"].startswith("/sign-in")
    assert api(agent).refused("GET", "me")["code"] == "unauthenticated"


def test_the_last_admin_cannot_step_down(root, tenant_admin):
    assert "only tenant admin" in root.post(f"/admin/accounts/user/{tenant_admin.pk}/change/", {}).text


def test_tokens_are_made_and_revoked(root, agent):
    root.post("/admin/accounts/token/add/", {"account": agent.pk, "kind": "api"})
    client = Api(re.search(r"cmp_\w+", root.get("/admin/accounts/token/").text)[0])
    assert client.get("me")["handle"] == "mira"
    root.post("/admin/accounts/token/", {"action": "revoke", "_selected_action": agent.tokens.latest("pk").pk})
    assert client.refused("GET", "me")["code"] == "unauthenticated"
