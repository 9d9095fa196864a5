import json
import threading
from functools import partial

import pytest

from asks.models import Ask
from boards import storage
from compass.accounts import services, status
from compass.accounts.models import Account
from compass.accounts.schemas import NewUser
from compass.core.tenancy import tenant_scope
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.forge.factories import grant, issue, pull_request
from tests.support.clients import eventually
from tests.support.threads import at_once

ROUTE = "agents/mira/hand-over"


@pytest.fixture
def heir(user):
    return AgentFactory(owner=user, handle="noor")


def task(key, **fields):
    return {"key": key, "title": f"Title of {key}", **fields}


def keys(agent):
    return [each.key for each in storage.load(agent.pk).tasks]


def heard(client):
    waited = client.post("notices/wait", {"seconds": 0})
    client.post("notices/confirm", {"notices": waited["notices"]})
    return waited["text"]


def test_all_unfinished_work_moves_and_the_successor_is_told(api, tenant, user, agent, heir, conversation):
    grant(user, level="write"), grant(user, "ENG", "write")
    waiting = [{"on": "external", "what": "A licence", "ref": "acme/lib#1"}]
    tasks = [task("locks", primary_ref="ENG-12", refs=["acme/api#7"], note="Half done", waiting=waiting)]
    tasks += [task("old", state="done"), task("locks-2", state="parked", subagents=[{"id": "a1"}])]
    write_board(agent, tasks=tasks, focus="locks", halt={"kind": "blocked", "reason": "No disk"})
    write_board(heir, tasks=[task("locks")], halt={"kind": "done"})
    issue(tenant, owner=agent), pull_request(tenant, owner=agent), pull_request(tenant, "acme/api#8", owner=agent)
    branch = {"hook_event_name": "SessionStart", "session_id": "s", "repository": "acme/api", "branch": "change-9"}
    api(agent).post("hooks/claude", branch), pull_request(tenant, "acme/api#9")
    pull_request(tenant, gate="conflicts")
    still_open, unheard = ask(api(agent)), ask(api(agent), topic="other")
    answer(api(user), unheard, "Take the first")

    done = api(user).post(ROUTE, {"to": " @Noor"})

    assert [(each["old_key"], each["key"]) for each in done["tasks"]] == [("locks", "locks-3"), ("locks-2", "locks-2")]
    assert (done["pull_requests"], done["issues"]) == (["acme/api#7", "acme/api#8"], ["ENG-12"])
    old, new = api(user).get("boards/mira"), api(user).get("boards/noor")
    assert (keys(agent), old["focus"], old["halt"], old["refs"], old["asks"]) == (["old"], None, None, [], [])
    assert (new["untracked_refs"], new["tasks"][2]["subagents"]) == (["acme/api#8", "acme/api#9"], [])
    assert new["halt"] is None
    assert new["tasks"][1]["waiting"][0]["ref"] == "acme/lib#1"
    assert {item["agent"] for item in api(user).get("inbox")["results"]} == {"noor"}
    told = heard(api(heir))
    for words in ("@ada handed you the work of @mira", "Half done", "No disk", "Take the first", 'gate="conflicts"'):
        assert words in told
    told = heard(api(agent))
    assert ("handed work of yours to @noor" in told, "conflicts" in told, "Take the" in told) == (True, False, False)

    answer(api(user), still_open, "Take the second"), pull_request(tenant, "acme/api#9", gate="merged")
    assert all(words in heard_later for heard_later in [heard(api(heir))] for words in ("second", "acme/api#9"))
    assert api(heir).get(f"asks/{still_open['id']}")["state"] == "answered"
    again = api(user).post(ROUTE, {"to": "noor"})
    assert (again["tasks"], again["pull_requests"], heard(api(agent)), heard(api(heir))) == ([], [], "", "")


def test_the_successor_can_change_the_pull_request_even_after_retirement(api, tools, user, agent, heir, repo, writer):
    repo.push("locks")
    writer.call("forge_create_pull_request", repo="acme/api", title="Locks", head="locks")
    api(user).patch("agents/mira", {"retired": True})

    assert "no write grant on acme/api" in api(user).post(ROUTE, {"to": "noor"})["warnings"][0]
    grant(heir, level="write")
    assert "Set the title" in tools(heir).call("forge_update_pull_request", ref="acme/api#1", title="Row locks")


def test_the_open_pull_requests_of_a_retired_or_dormant_agent_are_its_owners_move(api, tenant, user, agent, heir):
    def items():
        return {(each["ref"], each["kind"], each["agent"]) for each in api(user).get("inbox")["results"]}

    grant(user)
    pull_request(tenant, owner=agent), pull_request(tenant, "acme/api#8", gate="checks_failed", owner=agent)
    left = {("acme/api#7", "review", "mira"), ("acme/api#8", "unattended", "mira")}
    with tenant_scope(tenant.pk):
        status.make_dormant(agent)
    assert items() == left

    pull_request(tenant, "acme/api#9"), write_board(agent, tasks=[task("a", refs=["acme/api#9"], state="done")])
    api(user).patch("agents/mira", {"retired": True})
    assert items() == left
    api(heir).get("me"), api(user).post(ROUTE, {"to": "noor"})
    assert items() == {("acme/api#7", "review", "noor")}


def test_news_of_a_cleared_wait_or_a_halt_goes_with_the_work(api, tenant, user, agent, heir):
    lead = AgentFactory(owner=user, handle="lead")
    api(user).patch("agents/mira", {"parent": "lead"}), api(user).patch("agents/noor", {"parent": "mira"})
    grant(user), pull_request(tenant)
    waiting = [{"on": "external", "ref": "acme/api#7"}]
    api(agent).patch("boards/me", {"tasks": [task("a", waiting=waiting)], "halt": {"kind": "blocked"}})
    pull_request(tenant, gate="merged")

    api(user).post(ROUTE, {"to": "noor"})

    assert "no longer waits on external: acme/api#7" in heard(api(heir))
    assert ("cleared" in heard(api(agent)), heard(api(lead))) == (False, "")
    warnings = api(user).post(ROUTE, {"to": "noor", "retire": True})["warnings"]
    assert warnings == ["@mira led 1 agent. Only @ada can appoint another lead."]


def test_named_tasks_take_only_their_own_refs_asks_and_waits(api, tools, tenant, user, agent, heir):
    def waits(on, *refs):
        return [task("w", state="waiting", waiting=[{"on": "agent", "agent": on, "ref": ref} for ref in refs])]

    grant(user)
    write_board(agent, tasks=[task("a", refs=["acme/api#7"]), task("b", refs=["acme/api#8"])], focus="b")
    pull_request(tenant, owner=agent), pull_request(tenant, "acme/api#8", owner=agent)
    about_a, about_b = (ask(api(agent), ref=ref) for ref in ("acme/api#7", "acme/api#8"))
    peer, guest = AgentFactory(owner=user), AgentFactory(owner=UserFactory(tenant=tenant))
    ChannelFactory(creator=user, members=[agent, guest])
    for waiter in (peer, guest):
        write_board(waiter, tasks=waits("mira", "acme/api#7", "acme/api#8"))
    write_board(heir, tasks=waits("mira", "acme/api#7"))

    heard(api(agent))
    call = partial(tools(agent).result, "compass_hand_over", to="noor", tasks=["a"], retire=False)
    failed, text = call(call_id="1")

    assert not failed
    assert "Handed from @mira to @noor: 1 task, 1 pull request, 1 ask." in text
    assert call(call_id="1") == (False, text)
    assert "handed over already" in call(call_id="2")[1]
    assert (keys(agent), keys(heir), storage.load(agent.pk).focus) == (["b"], ["w", "a"], "b")
    assert dict(Ask.objects.values_list("pk", "agent")) == {about_a["id"]: heir.pk, about_b["id"]: agent.pk}
    waited_on = [[entry.agent for entry in storage.load(each.pk).tasks[0].waiting] for each in (peer, guest, heir)]
    assert waited_on == [["noor", "mira"], ["mira", "mira"], []]

    tools(agent).call("compass_hand_over", to="noor", tasks=["b"], retire=True)
    assert "is retired" in api(agent).refused("GET", "me")["detail"]
    assert api(user).get(f"asks/{about_b['id']}")["state"] == "open"


def test_who_may_hand_over_and_to_whom(api, tenant, user, agent, heir):
    lead, retired, full = (AgentFactory(owner=user, handle=each) for each in ("lead", "retired", "full"))
    teammate, stranger = UserFactory(tenant=tenant), UserFactory(tenant=tenant)
    ChannelFactory(creator=user, members=[user, AgentFactory(owner=stranger, handle="guest")])
    api(user).put("me/teammates", {"users": [teammate.handle]})
    api(user).patch("agents/mira", {"parent": "lead"}), api(user).patch("agents/retired", {"retired": True})
    write_board(agent, tasks=[task("a")]), write_board(full, tasks=[task(str(number)) for number in range(30)])
    still_open = ask(api(agent))

    for actor, body, refusal in [
        (heir, {"to": "noor"}, ("permission_denied", None)),
        (teammate, {"to": "noor"}, ("permission_denied", None)),
        (stranger, {"to": "guest"}, ("not_found", "agent")),
        (user, {"to": "guest"}, ("invalid_argument", "to")),
        (user, {"to": "mira"}, ("invalid_argument", "to")),
        (user, {"to": "nobody"}, ("not_found", "to")),
        (user, {"to": retired.handle}, ("failed_precondition", "to")),
        (user, {"to": "full", "retire": True}, ("failed_precondition", "to")),
        (user, {"to": "noor", "tasks": []}, ("invalid_argument", "tasks")),
        (user, {"to": "noor", "tasks": ["a", "z"]}, ("invalid_argument", "tasks[1]")),
    ]:
        error = api(actor).refused("POST", ROUTE, body)
        assert (error["code"], error["field"]) == refusal, body
    assert (keys(agent), Ask.objects.get(pk=still_open["id"]).agent) == (["a"], agent)
    api(lead).post(ROUTE, {"to": "me"})
    assert keys(lead) == ["a"]


def test_every_way_to_retire_withdraws_the_open_asks(api, tenant, user, tenant_admin, visitor, heir):
    agents = [AgentFactory(owner=user) for _ in range(5)]
    asks = [ask(api(each)) for each in agents]
    write_board(agents[1], tasks=[task("a")])

    def scoped(service, *arguments, **named):
        with tenant_scope(tenant.pk):
            service(*arguments, **named)

    for count, retire in enumerate(
        [
            lambda: api(user).patch(f"agents/{agents[0]}", {"retired": True}),
            lambda: api(user).post(f"agents/{agents[1]}/hand-over", {"to": "noor", "tasks": ["a"], "retire": True}),
            lambda: visitor(tenant_admin).post(f"/admin/accounts/agent/{agents[2].pk}/change/", {"retired": "on"}),
            lambda: scoped(services.retire_agents, user, [agents[3]]),
            lambda: scoped(services.change_user, user, NewUser(handle="ada"), retired=True),
        ],
        start=1,
    ):
        retire()
        withdrawn = Ask.objects.filter(state="withdrawn").order_by("pk").values_list("pk", flat=True)
        assert list(withdrawn) == [each["id"] for each in asks[:count]]
    assert not Account.objects.filter(has_open_ask=True).exists()


def test_crossed_hand_overs_and_patches_at_once_lose_no_task(api, tools, agent, heir):
    written = []
    for turn in range(4):
        Account.objects.update(last_seen_at=None)  # So that each call begins by taking its own agent's lock.
        written += [f"mira-{turn}", f"noor-{turn}"]
        outcomes = at_once(
            partial(tools(agent).call, "compass_hand_over", to="noor"),
            partial(tools(heir).call, "compass_hand_over", to="mira"),
            partial(api(agent).patch, "boards/me", {"tasks": [task(written[-2])]}),
            partial(api(heir).patch, "boards/me", {"tasks": [task(written[-1])]}),
        )
        assert not [each for each in outcomes if isinstance(each, BaseException)]
        assert sorted(keys(agent) + keys(heir)) == sorted(written)


def test_it_holds_no_agents_lock_while_it_waits_for_another(api, database, tenant, user, agent, heir):
    """As when the successor answers an ask of the old agent's: it has its own lock, and then wants the asker's."""
    holding = threading.Event()

    def lock_both():
        with tenant_scope(tenant.pk):
            status.lock(heir)
            holding.set()
            eventually(lambda: database.execute("SELECT FROM pg_locks WHERE NOT granted").fetchall())
            status.lock(agent)

    write_board(agent, tasks=[task("a")])
    outcomes = at_once(lock_both, lambda: holding.wait() and api(user).send("POST", ROUTE, {"to": "noor"}).status_code)
    assert outcomes == [None, 200]


def test_the_tool_is_cheap_to_list(tools, agent):
    (listed,) = (each for each in tools(agent).listed() if each["name"] == "compass_hand_over")
    assert len(json.dumps(listed, separators=(",", ":"))) < 600
