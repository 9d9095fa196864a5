from datetime import UTC, datetime

import pytest

from forge.checks import current_checks, judge_checks
from forge.observations import Check, MergeRules, Requirement


def run(name, result, id=1, **more):
    return Check(name=name, result=result, check_run_id=id, **{"app": "actions", "app_id": 7, "workflow": "CI"} | more)


def judge(*checks, required=(), known=True, mergeable_state="clean"):
    requirements = tuple(each if isinstance(each, Requirement) else Requirement(each) for each in required)
    rows = current_checks(checks, MergeRules(requirements))
    verdict = judge_checks(rows, requirements_known=known, mergeable_state=mergeable_state)
    return verdict.state, verdict.reason


@pytest.mark.parametrize(
    ("results", "state"),
    [
        ("success neutral skipped", "success"),
        ("failure error cancelled timed_out action_required startup_failure", "failure"),
        ("queued in_progress waiting requested pending expected stale completed never_seen_before", "pending"),
    ],
)
def test_only_a_known_result_passes_or_fails(results, state):
    assert {judge(run("lint", result))[0] for result in results.split()} == {state}


def test_a_failure_shows_while_other_checks_still_run():
    assert judge(run("lint", "failure"), run("test", "queued")) == ("failure", "lint failed")


def test_a_long_list_of_names_is_cut():
    assert judge(*(run(name, "failure") for name in "abcde")) == ("failure", "a, b and 3 more failed")


def test_the_newest_run_counts_in_whatever_order_they_are_listed():
    assert judge(run("test", "queued", id=2), run("test", "failure", id=1)) == ("pending", "waiting for test")


@pytest.mark.parametrize(
    "difference", [{"workflow": "Nightly"}, {"event": "push"}, {"app": "buildkite"}, {"workflow_id": "W2"}]
)
def test_a_namesake_from_elsewhere_supersedes_nothing(difference):
    assert judge(run("test", "failure"), run("test", "success", id=2, **difference))[0] == "failure"


def test_a_run_and_a_status_that_share_a_required_name_must_both_pass():
    assert judge(run("ci", "success"), Check(name="ci", result="pending"), required=["ci"])[0] == "pending"


def test_a_requirement_tied_to_an_app_ignores_another_apps_check():
    assert judge(run("ci", "success"), required=[Requirement("ci", app_id=8)]) == ("pending", "waiting for ci")


@pytest.mark.parametrize(
    ("known", "mergeable_state", "state"),
    [(True, "blocked", "none"), (False, "clean", "none"), (False, "blocked", "pending")],
)
def test_no_checks_pass_unless_some_may_be_required_and_github_blocks(known, mergeable_state, state):
    assert judge(known=known, mergeable_state=mergeable_state)[0] == state


def at(minute):
    return datetime(2026, 1, 1, 0, minute, tzinfo=UTC)


@pytest.mark.parametrize(
    ("later", "state"),
    [
        ({"result": "success", "started_at": at(1)}, "failure"),
        ({"result": "skipped", "started_at": at(6)}, "failure"),
        ({"result": "success", "started_at": at(6)}, "success"),
        ({"result": "queued"}, "pending"),
        ({"result": "success", "started_at": at(1), "suite": "next"}, "success"),
    ],
)
def test_within_one_workflow_run_only_a_rerun_replaces_a_failed_job(later, state):
    failed = run("test", "failure", suite="first", started_at=at(0), completed_at=at(5))
    assert judge(failed, run("test", id=2, **{"suite": "first"} | later))[0] == state
