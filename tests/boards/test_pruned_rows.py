"""Long-closed pull requests and issues go, and retired agents' boards by a setting, without breaking what is left."""

from datetime import timedelta

import pytest
from django.utils import timezone

from boards.models import Board, HistoryEntry, IndexedTask
from boards.services import record_worked_branch
from compass.accounts.models import Account
from compass.comms.models import Notice
from compass.core.tenancy import tenant_scope
from compass.environment import FOR_EVER
from forge.models import Issue, PullRequest, RefName, Subscription
from forge.services.changes import lock_rows
from tests.asks.samples import ask
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, issue, pull_request, subscribe
from tests.support.pruning import prune

LONG_AGO = timezone.now() - timedelta(days=401)
THEN = dict.fromkeys(["created_at", "updated_at", "observed_at"], LONG_AGO)


def refs():
    return sorted(RefName.objects.values_list("ref", flat=True))


def retire(agent, days=0):
    Account.objects.filter(pk=agent.pk).update(retired_at=timezone.now() - timedelta(days=days))


def test_a_closed_row_stays_while_anything_needs_it(tenant, api, user, agent):
    grant(user)
    gone = AgentFactory(owner=user)
    for number, owner in {1: None, 2: gone, 3: agent, 4: None, 5: None, 6: None}.items():
        pull_request(tenant, f"acme/api#{number}", gate="merged", owner=owner, **THEN)
    pull_request(tenant, "acme/api#7", **THEN)
    pull_request(tenant, "acme/api#8", gate="merged", **THEN | {"observed_at": timezone.now()})
    issue(tenant, "ENG-1", type="completed", **THEN), issue(tenant, "ENG-2", **THEN)
    write_board(gone, tasks=[{"key": "a", "title": "Named", "primary_ref": "acme/api#4"}])
    ask(api(agent), ref="acme/api#5")
    HistoryEntry.objects.update(at=LONG_AGO)
    HistoryEntry.objects.create(at=timezone.now(), kind="task_done", agent=agent, ref="acme/api#6")
    retire(gone)

    prune(tenant)

    assert refs() == ["ENG-2", *(f"acme/api#{number}" for number in range(3, 9))]
    assert (PullRequest.objects.count(), Issue.objects.count()) == (6, 1)


@pytest.mark.parametrize("setting", ["CLOSED_DAYS", "HISTORY_DAYS"])
def test_either_setting_keeps_closed_rows_for_ever(tenant, settings, setting):
    setattr(settings, setting, FOR_EVER)
    pull_request(tenant, gate="merged", **THEN)
    prune(tenant)
    assert refs() == ["acme/api#7"]


@pytest.mark.parametrize(("was", "now"), [("merged", "merged"), ("closed", "closed"), ("closed", "awaiting_review")])
def test_a_pruned_pull_request_that_is_seen_again_is_no_news(tenant, api, user, agent, was, now):
    grant(user), subscribe(tenant, "acme/api")
    with tenant_scope(tenant.pk):
        record_worked_branch(agent, "acme/api", "change-7")
    pull_request(tenant, gate=was, **THEN)
    Subscription.objects.update(cursor=timezone.now())
    prune(tenant)
    assert refs() == []

    assert pull_request(tenant, gate=now, created_at=LONG_AGO).gate == now

    assert (Notice.objects.count(), HistoryEntry.objects.count()) == (0, 0)
    assert ("acme/api#7" in str(api(agent).get("boards/me"))) == (now == "awaiting_review")


def test_a_row_stays_until_a_stuck_sweep_has_passed_it(tenant):
    subscribe(tenant, "acme/api")
    pull_request(tenant, gate="merged", **THEN)
    Subscription.objects.update(cursor=LONG_AGO - timedelta(days=1))
    prune(tenant)
    assert refs() == ["acme/api#7"]


def test_a_batch_gives_way_to_a_writer_and_the_next_sweep_makes_up_for_it(tenant):
    pull_request(tenant, gate="merged", **THEN)
    with tenant_scope(tenant.pk):
        lock_rows()
        prune(tenant)
    assert refs() == ["acme/api#7"]
    prune(tenant)
    assert refs() == []


def test_a_board_goes_only_by_the_setting_and_only_long_after_its_agent_was_retired(tenant, api, user, agent, settings):
    old, recent = AgentFactory(owner=user, handle="old"), AgentFactory(owner=user)
    for each in (agent, old, recent):
        write_board(each, tasks=[{"key": "a", "title": "Shard the ledger", "primary_ref": "acme/api#7"}])
    retire(old, days=4000), retire(recent, days=29)
    prune(tenant)
    assert Board.objects.count() == 3

    settings.BOARD_DAYS = 30
    prune(tenant)

    for model in (Board, IndexedTask):
        assert set(model.objects.values_list("agent", flat=True)) == {agent.pk, recent.pk}
    Account.objects.update(retired_at=None)
    assert api(old).get("boards/me")["tasks"] == []
    assert len(api(old).patch("boards/me", {"tasks": [{"key": "a", "title": "Again"}]})["tasks"]) == 1
