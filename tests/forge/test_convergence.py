"""Any order, repetition or loss of webhooks, followed by one quick sweep, gives the rows of a first pass."""

import itertools
import random

import pytest

from forge.models import Issue, PullRequest, RefName, Repository, Subscription
from tests.forge.steps import deliver, run_refreshes, sweep

HISTORY_OF_THE_ROW = {"id", "repository_id", "observed_at", "gate_since", "followed_since", "failed_head"}
NAMES = itertools.count()


def changes_to_github(repo, chance):
    pr, issue = chance.choice(repo.pull_requests), chance.choice(repo.issues)
    changes = [
        lambda: repo.open_pull_request(draft=chance.random() < 0.5, fork=chance.random() < 0.3),
        repo.open_issue,
        lambda: pr.edit(title=f"Title {chance.random()}"),
        lambda: pr.check(chance.choice(["lint", "test"]), chance.choice(["queued", "success", "failure"])),
        lambda: pr.status(chance.choice(["legacy", "deploy"]), chance.choice(["pending", "success", "error"])),
        lambda: pr.review(chance.choice(["ann", "bob"]), chance.choice(["approved", "changes_requested"])),
        lambda: pr.reviews and pr.dismiss(chance.choice(pr.reviews)),
        lambda: pr.threads[0].resolve() if pr.threads else pr.add_thread(),
        lambda: issue.close() if issue.state == "open" else issue.reopen(),
        lambda: issue.label(f"label {chance.random()}"),
        lambda: chance.random() < 0.3 and repo.rename(f"api-{next(NAMES)}"),
    ]
    if pr.state == "open":
        changes += [pr.conflict, pr.mark_ready, pr.close, pr.merge, lambda: pr.push(force=chance.random() < 0.5)]
    return changes if pr.state == "open" or pr.merged_at else [*changes, pr.reopen]


def changes_to_linear(team, chance):
    issue = chance.choice(team.fake.issues)
    return [
        team.create_issue,
        lambda: issue.edit(title=f"Title {chance.random()}"),
        lambda: issue.move_to(chance.choice(team.states).name),
        lambda: issue.restore() if issue.archived_at else chance.choice([issue.archive, issue.trash])(),
    ]


def snapshot():
    """`done_at` is when Compass first saw an issue done, which does depend on what it was told."""
    return [
        {name: value for name, value in row.items() if name not in {*HISTORY_OF_THE_ROW, "done_at"}}
        for model in (PullRequest, Issue)
        for row in model.objects.order_by("forge_id").values()
    ]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_the_rows_do_not_depend_on_how_webhooks_arrived(application, tenant, github, linear, repo, team, seed):
    chance, in_the_post = random.Random(seed), []
    repo.require_checks("main", "lint")
    repo.open_pull_request(), repo.open_issue(), team.create_issue()
    sweep(tenant)
    for _ in range(30):
        chance.choice(changes_to_github(repo, chance) + changes_to_linear(team, chance))()
        for delivery in github.outbox.take() + linear.outbox.take():
            in_the_post += [delivery] * chance.choice([0, 0, 1, 1, 2])
        chance.shuffle(in_the_post)
        while in_the_post and chance.random() < 0.5:
            assert deliver(tenant, in_the_post.pop()).status_code == 200
        if chance.random() < 0.4:
            assert run_refreshes(tenant) == []
    assert sweep(tenant) == []
    arrived_at = snapshot()
    assert set(RefName.objects.values_list("ref", flat=True)) >= {row["ref"] for row in arrived_at}

    Repository.objects.all().delete()
    Subscription.objects.update(cursor=None, repaired_at=None)
    assert sweep(tenant) == []
    assert arrived_at == snapshot()
    assert len(arrived_at) == len(repo.items) + len(linear.issues)
