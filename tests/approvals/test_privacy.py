"""Only the owner reads or decides a prompt. tests/test_isolation.py tries every other route as an outsider."""

import logging
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib import admin

from compass.accounts.models import Account, IdempotencyRecord, Teammate
from compass.approvals.models import Approval
from compass.core.models import TenantModel
from tests.approvals.hooks import Hook, command
from tests.factories import AgentFactory, UserFactory, write_board

SECRET = "hunter2"


@pytest.fixture
def teammate(tenant, user):
    teammate = UserFactory(tenant=tenant)
    Teammate.objects.create(owner=user, user=teammate)
    return teammate


def test_nobody_else_reads_or_decides_it(prompted, api, visitor, agent, user, teammate, tenant_admin, new_tenant):
    hook = prompted(command(SECRET))
    people = [teammate, tenant_admin, UserFactory(tenant=new_tenant(), admin=True)]
    key = SimpleNamespace(token=api(user).post("enrolment-keys")["token"])

    for account in [agent, AgentFactory(owner=user), key, *people]:
        refusals = [api(account).refused("GET", hook.route)]
        refusals += [api(account).refused("POST", f"{hook.route}/decide", {"decision": d}) for d in ("allow", "deny")]
        assert {each["code"] for each in refusals} == {"not_found" if account in people else "permission_denied"}
    for person in people:
        page = visitor(person)
        pages = [page.get(path) for path in ("/", "/?tab=team", "/agents/mira", "/fleet", "/admin/")]
        assert not any(SECRET in each.text or "/decide" in each.text for each in pages)
        assert page.post(f"/do/{hook.route}/decide", {"decision": "allow"}).status_code == 404
    assert api(agent).refused("PUT", "me/away", {"away": True})["code"] == "permission_denied"

    assert SECRET in visitor(user).get("/").text
    assert not admin.site.is_registered(Approval)
    assert hook.wait()["state"] == "open"


def test_only_the_hook_that_asked_learns_the_decision_or_ends_the_wait(prompted, decider, api, agent, user):
    hook = prompted()
    decider.decide_next("allow")
    without_the_key, another_agent = Hook(api(agent), None), Hook(api(AgentFactory(owner=user)), None)
    another_agent.key = hook.key

    for other in (without_the_key, another_agent):
        assert other.wait()["state"] == "closed"
        other.close()
    assert hook.wait()["state"] == "allowed"


def test_it_does_not_pass_to_an_agents_next_owner(prompted, api, agent, user, teammate):
    hook = prompted()
    Account.objects.filter(pk=agent.pk).update(owner=teammate)

    assert [api(each).refused("GET", hook.route)["code"] for each in (user, teammate)] == ["not_found"] * 2
    assert [api(each).get("inbox")["results"] for each in (user, teammate)] == [[], []]
    assert hook.wait()["state"] == "closed"


def test_no_table_log_item_or_reply_holds_its_text(api, agent, user, decider, caplog):
    caplog.set_level(logging.DEBUG)
    once = {"headers": {"Idempotency-Key": "k"}}
    hook = Hook(api(agent), command(SECRET)).open(**once)
    refusal = api(agent).refused(
        "POST", "prompts/open", hook.opening | {"content": {"kind": SECRET[::-1], "text": SECRET}}
    )
    items = decider.items()
    api(user).post("inbox/reply", {"id": items[0]["id"], "text": "Why?"})  # It quotes the item in a channel.
    api(user).post(f"{hook.route}/decide", {"decision": "deny", "message": SECRET}, **once)

    tables = [model for model in apps.get_models() if issubclass(model, TenantModel) and model._meta.managed]
    rows = "".join(repr(list(model.objects.values_list())) for model in tables)
    assert "Bash" in rows
    assert SECRET not in f"{rows} {caplog.text} {items} {refusal}"
    assert hook.key not in f"{rows} {caplog.text}"
    assert not IdempotencyRecord.objects.exists()
    assert "no-store" in api(user).send("GET", hook.route).headers["Cache-Control"]


def test_its_event_is_empty_and_goes_to_the_owner_alone(prompted, open_socket, agent, user, teammate, tenant_admin):
    own, others = open_socket(user), {each: open_socket(each) for each in (agent, teammate, tenant_admin)}

    prompted(command(SECRET))

    assert own.until("approvals_changed")[-1] == {"type": "approvals_changed"}
    for account, socket in others.items():
        write_board(account if account.is_agent else AgentFactory(owner=account))
        assert "approvals_changed" not in [event["type"] for event in socket.until("board_changed")]
