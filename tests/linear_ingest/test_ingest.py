from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from forge import selectors
from forge.models import Issue, PendingRefresh, Subscription
from tests.fakes import faults
from tests.fakes.linear import rate_limit
from tests.forge.factories import subscribe
from tests.forge.steps import deliver, deliver_all, stored, sweep

pytestmark = pytest.mark.usefixtures("application")


@pytest.fixture(params=["webhooks", "sweep"])
def catch_up(request, tenant, linear, team):
    def by_sweep():
        assert sweep(tenant) == []

    by_sweep()
    return by_sweep if request.param == "sweep" else lambda: deliver_all(tenant, linear)


def test_archiving_trashing_and_restoring_are_followed(team, catch_up):
    issue = team.create_issue(state="In Review")
    for change, states in [
        (issue.archive, ("archived", "archived")),
        (issue.restore, ("open", "in_review")),
        (issue.trash, ("archived", "archived")),
    ]:
        change()
        catch_up()
        assert (stored(issue).forge_state, stored(issue).issue_state) == states


def test_an_issue_that_moves_to_another_team_keeps_its_row_and_its_old_ref(linear, team, catch_up):
    issue, ops = team.create_issue(), linear.add_team("OPS")
    ops.create_issue("Of a team that nobody subscribed")
    catch_up()
    issue.move_to_team(ops)
    catch_up()
    assert stored("ENG-1") == stored("OPS-2") == Issue.objects.get(repo="OPS")


def test_a_duplicate_is_closed(team, catch_up):
    issue = team.create_issue(state="Duplicate")
    catch_up()
    assert (stored(issue).forge_state, stored(issue).issue_state) == ("closed", "done")


def test_the_first_pass_takes_what_is_open_and_thirty_days_more(tenant, team):
    with time_machine.travel(timezone.now() - timedelta(days=40)):
        team.create_issue("old and open"), team.create_issue("old and done", state="Done")
    team.create_issue("just done", state="Done")
    sweep(tenant)
    assert set(Issue.objects.values_list("title", flat=True)) == {"old and open", "just done"}


def test_a_webhook_that_was_answered_and_lost_heals_with_the_next_sweep(tenant, linear, team):
    issue = team.create_issue()
    sweep(tenant)
    issue.move_to("Done")
    assert deliver(tenant, linear.outbox.take()[-1]).status_code == 200
    PendingRefresh.objects.get().delete()
    linear.log.clear()
    sweep(tenant)
    assert (stored(issue).issue_state, len(linear.log)) == ("done", 1)


def test_the_fuller_pass_finds_deletions_and_new_names(tenant, linear, team):
    kept, deleted = team.create_issue(), team.create_issue()
    sweep(tenant)
    deleted.delete()
    team.key, kept.state.name, linear.url_key = "CORE", "Next", "globex"
    assert sweep(tenant, full=True) == []
    assert (stored("ENG-1").ref, stored("ENG-1").tracker_status) == ("CORE-1", "Next")
    assert stored("ENG-2").forge_state == "deleted"
    assert selectors.link_rules()[1].url_template == "https://linear.app/globex/issue/CORE-{number}"


def test_a_rate_limit_is_no_missing_team(tenant, linear, team):
    team.create_issue()
    sweep(tenant)
    rows, cursor = list(Issue.objects.values()), Subscription.objects.get().cursor
    linear.inject(rate_limit(900, status=400))
    assert "rate limit" in str(*sweep(tenant, full=True))
    subscription = Subscription.objects.get()
    assert (list(Issue.objects.values()), subscription.cursor) == (rows, cursor)
    assert subscription.next_sweep_at > timezone.now() + timedelta(minutes=10)


def test_one_garbled_issue_spares_the_others_and_is_read_again(tenant, linear, team):
    team.create_issue(), team.create_issue()
    linear.inject(faults.rewrite(lambda body: body["data"]["issues"]["nodes"][0].pop("state")), when="Issues")
    assert (len(sweep(tenant)), Issue.objects.count()) == (1, 1)
    assert (len(sweep(tenant)), Issue.objects.count()) == (0, 2)


def test_short_keys_and_keys_that_start_with_a_digit_are_refs_once_subscribed(tenant, linear, team):
    for key in ("2ENG", "X", "PLA4"):
        linear.add_team(key).create_issue()
        subscribe(tenant, key)
    assert sweep(tenant) == []
    grammar = selectors.grammar()
    linked = [str(span.ref) for span in grammar.scan("2ENG-1 X-1 PLA4-1 2026-07 UTF-8") if grammar.url(span.ref)]
    assert linked == ["2ENG-1", "X-1", "PLA4-1"]
    assert selectors.rows_by_ref(linked).keys() == set(linked)


def test_a_forged_or_replayed_webhook_stores_nothing(tenant, linear, team):
    team.create_issue()
    (delivery,) = linear.outbox.take()
    assert deliver(tenant, delivery, "another secret").status_code == 401
    assert deliver(tenant, delivery, sent_at=timezone.now() - timedelta(seconds=90)).status_code == 401
    assert not PendingRefresh.objects.exists()
