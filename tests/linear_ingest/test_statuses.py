from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from linear_ingest import tasks
from linear_ingest.models import StatusRule
from tests.forge.factories import issue
from tests.forge.steps import stored
from tests.support import tasks as held


def test_without_a_rule_the_type_decides(tenant):
    expected = {
        "triage": "backlog",
        "backlog": "backlog",
        "unstarted": "todo",
        "started": "in_progress",
        "completed": "done",
        "canceled": "done",
        "duplicate": "done",
    }
    assert {type: issue(tenant, status=type, type=type).issue_state for type in expected} == expected


def test_a_teams_rule_comes_before_a_rule_for_any_team(tenant):
    StatusRule.objects.create(status="on hold", issue_state="blocked")
    StatusRule.objects.create(team="OPS", status="On Hold", issue_state="queued")
    states = [issue(tenant, ref, status="On  HOLD", type="started").issue_state for ref in ("ENG-1", "OPS-1")]
    assert states == ["blocked", "queued"]


def test_a_state_is_resolved_only_when_the_workflow_state_changes(tenant):
    issue(tenant, status="QA", type="started")
    StatusRule.objects.create(status="QA", issue_state="in_review")
    assert issue(tenant, status="QA", type="started", title="Edited").issue_state == "in_progress"
    issue(tenant)
    assert issue(tenant, status="QA", type="started").issue_state == "in_review"


def test_a_type_never_seen_before_is_stored_and_moves_nothing(tenant):
    issue(tenant, status="Doing", type="started")
    row = issue(tenant, status="Snoozed", type="snoozed")
    assert (row.issue_state, row.tracker_status, row.workflow_state_type) == ("in_progress", "Snoozed", "snoozed")


@pytest.mark.parametrize(("hours", "state"), [(23, "done"), (25, "archived")])
def test_an_issue_first_seen_done_counts_its_day_from_then(tenant, hours, state):
    done_at = timezone.now() - timedelta(hours=hours)
    assert issue(tenant, status="Done", type="completed", closed_at=done_at).issue_state == state


def test_a_day_after_done_it_is_archived_until_it_is_reopened(tenant):
    issue(tenant, status="Done", type="completed")
    with time_machine.travel(timezone.now()) as clock:
        for hours, state in ((23, "done"), (2, "archived")):
            clock.shift(timedelta(hours=hours))
            held.run(tasks.archive_done_issues, tenant.pk)
            assert stored("ENG-12").issue_state == state
        assert issue(tenant, status="Canceled", type="canceled").issue_state == "archived"
        assert issue(tenant).issue_state == "todo"
        assert issue(tenant, status="Done", type="completed").issue_state == "done"
