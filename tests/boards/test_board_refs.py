from dataclasses import replace

import pytest
from django.utils import timezone

from boards import services
from boards.models import WorkedBranch
from compass.core.tenancy import tenant_scope
from forge.gates import Gate
from forge.models import PendingRefresh
from forge.observations import QueueState
from forge.services import rows
from forge.tasks import refresh_unsubscribed_rows
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, issue, pull_request
from tests.support.tasks import run


@pytest.fixture(autouse=True)
def granted(user):
    grant(user, "acme/*")
    grant(user, "ENG")


@pytest.fixture
def board(api, user, agent):
    return lambda: api(user).get("boards/mira")


@pytest.fixture
def waiting(api, user, agent):
    return lambda: api(user).get("roster", agent="mira", scope="subtree")["results"][0]["board"]["waiting_on_operator"]


def name(agent, *refs, **fields):
    write_board(agent, tasks=[{"key": "a", "title": "A", "refs": refs, **fields}])


def work_on(agent, branch, repo="Acme/api"):
    with tenant_scope(agent.tenant_id):
        services.record_worked_branch(agent, repo, branch)


def test_each_ref_carries_what_the_forge_knows(tenant, team, agent, board):
    pull_request(tenant, gate="checks_failed", title="Add locks")
    issue(tenant, status="In Review", type="started")
    name(agent, "acme/api#7", "eng-12", "acme/api#99")
    pr, ticket, unknown = board()["refs"]
    assert (pr["kind"], pr["title"], pr["gate"], pr["gate_reason"]) == (
        *("pull_request", "Add locks", "checks_failed", "lint failed"),
    )
    assert (ticket["kind"], ticket["issue_state"], ticket["tracker_status"]) == ("issue", "in_review", "In Review")
    assert (unknown["kind"], unknown["url"]) == ("unknown", "https://github.com/acme/api/issues/99")


def test_without_the_agents_grant_a_stored_row_looks_like_a_missing_one(api, tenant, user, agent, board, waiting):
    name(agent, "other/repo#1")
    missing = board()["refs"]
    pull_request(tenant, "other/repo#1", owner=agent)
    assert (board()["refs"], waiting()) == (missing, 0)
    assert api(user).get("boards", waiting_on="operator")["results"] == []
    assert api(user).get("boards", ref="other/repo#1")["results"] != []


@pytest.mark.parametrize("gate", Gate)
def test_two_gates_wait_on_the_operator(api, tenant, user, agent, waiting, gate):
    pull_request(tenant, gate=gate)
    name(agent, "acme/api#7")
    expected = gate in ("awaiting_review", "awaiting_enqueue")
    found = api(user).get("boards", waiting_on="operator", state="active")["results"]
    assert (waiting(), [board["matched_task_keys"] for board in found]) == (expected, [["a"]] * expected)


def test_one_wait_counts_once_however_it_is_known(tenant, agent, waiting):
    pull_request(tenant, owner=agent)
    work_on(agent, "change-7")
    name(agent, "acme/api#7", waiting=[{"on": "operator", "ref": "acme/api#7"}, {"on": "operator", "what": "a key"}])
    assert waiting() == 2


def test_open_rows_that_no_task_is_about_are_untracked(api, tenant, user, agent, board, tools):
    for number, gate in [(10, "awaiting_review"), (9, "draft"), (8, "merged"), (7, "draft")]:
        pull_request(tenant, f"acme/api#{number}", gate=gate, owner=agent)
    issue(tenant, "acme/api#1", owner=agent)
    name(agent, "acme/api#7")
    assert board()["untracked_refs"] == ["acme/api#9", "acme/api#10", "acme/api#1"]
    assert all(ref["owned"] for ref in board()["refs"])
    assert tools(agent).call("compass_update_board").endswith("on no task: acme/api#9, acme/api#10.")
    assert [found["matched_task_keys"] for found in api(user).get("boards", waiting_on="operator")["results"]] == [[]]


def test_a_pull_request_from_a_worked_branch_appears_but_is_not_owned(tenant, agent, board, waiting):
    work_on(agent, "fix")
    work_on(agent, "from-my-fork", repo="mira/api")
    pull_request(tenant, "acme/api#1", head_branch="fix")
    pull_request(tenant, "acme/api#2", head_branch="fix", head_repo="stranger/api")
    pull_request(tenant, "acme/api#3", head_branch="from-my-fork", head_repo="mira/api")
    assert [(ref["ref"], ref["owned"]) for ref in board()["refs"]] == [("acme/api#1", False), ("acme/api#3", False)]
    assert waiting() == 2


def test_old_branches_are_forgotten_unless_a_pull_request_is_open(tenant, agent, board):
    pull_request(tenant, head_branch="0")
    for number in range(60):
        work_on(agent, str(number))
    assert (WorkedBranch.objects.count(), board()["untracked_refs"]) == (51, ["acme/api#7"])


def test_a_stack_has_the_same_places_wherever_it_is_shown(api, tenant, user, agent, board, tools):
    def places(rows):
        return [(row["stack_position"], row["stack_size"], row["stack_tip_ref"]) for row in rows]

    pull_request(tenant, "acme/api#1")
    pull_request(tenant, "acme/api#2", base_branch="change-1", owner=agent)
    pull_request(tenant, "acme/api#3", base_branch="change-2")
    name(agent, "acme/api#1")
    assert places(board()["refs"]) == [(1, 3, "acme/api#3"), (2, 3, "acme/api#3")]
    assert places(api(user).get("pull-requests")["results"])[:0:-1] == places(board()["refs"])
    assert 'stack="1/3, tip acme/api#3"' in tools(agent).call("compass_boards")
    pull_request(tenant, "acme/api#3", gate="closed", base_branch="change-2")
    assert places(board()["refs"]) == [(1, 2, "acme/api#2"), (2, 2, "acme/api#2")]


def test_a_ref_from_before_a_rename_still_resolves(api, tenant, user, agent, board):
    pull_request(tenant, "acme/old#7", repo_id="1", owner=agent)
    name(agent, "acme/old#7")
    pull_request(tenant, "acme/new#7", repo_id="1", gate="conflicts")
    assert [(ref["ref"], ref["gate"]) for ref in board()["refs"]] == [("acme/old#7", "conflicts")]
    assert api(user).get("boards", ref="acme/new#7")["results"][0]["matched_task_keys"] == ["a"]


def test_a_change_reaches_every_board_that_it_concerns(open_socket, tenant, user, agent):
    owner, by_branch, _ = (AgentFactory(owner=user, handle=handle) for handle in ("owner", "branch", "bystander"))
    ungranted = AgentFactory(owner=UserFactory(tenant=tenant))
    for each in (agent, ungranted):
        name(each, "acme/api#7")
    work_on(by_branch, "change-7")
    pull_request(tenant, owner=owner)
    mine, theirs = open_socket(user), open_socket(ungranted)

    pull_request(tenant, gate="merged")
    write_board(agent), write_board(ungranted)
    refreshed = {event["agent"] for event in mine.until("board_changed") if event["type"] == "board_refreshed"}
    assert refreshed == {"mira", "owner", "branch"}
    assert theirs.next()["type"] == "board_changed"


def test_an_agent_is_told_once_when_its_pull_request_needs_it(tenant, agent, tools):
    def news():
        return tools(agent).call("compass_set_status", activity="x").partition("News for you: ")[2].partition("\n")[0]

    name(agent, "acme/api#7", "acme/api#1")
    pull_request(tenant, "acme/api#1", gate="merged")
    pull_request(tenant, gate="checks_pending")
    assert news() == ""
    pull_request(tenant, gate="checks_failed"), pull_request(tenant, gate="conflicts")
    assert news() == "acme/api#7 is now conflicts."
    pull_request(tenant, gate="conflicts", title="Renamed")
    assert news() == ""


def test_a_queue_failure_that_may_recover_is_no_news_until_it_is_final(tenant, agent):
    row = pull_request(tenant, gate="queued", owner=agent)
    for may_recover, notices in [(True, 0), (False, 1)]:
        failed = replace(row.entry, state=QueueState.FAILED, may_recover=may_recover)
        with tenant_scope(tenant.pk):
            rows.set_queue_entry(row.pk, failed, timezone.now())
        assert agent.notices.count() == notices


def test_a_named_row_outside_the_subscriptions_is_kept_fresh(tenant, agent):
    pull_request(tenant, "acme/named#1"), pull_request(tenant, "acme/other#1")
    name(agent, "acme/named#1")
    run(refresh_unsubscribed_rows, tenant.pk)
    assert [hint.repo for hint in PendingRefresh.objects.all()] == ["acme/named"]
