from importlib import import_module

import pytest
from django.apps import apps
from hypothesis import given, settings
from hypothesis import strategies as st

from compass.refs import Ref
from forge.models import PullRequest
from forge.stacks import Layer, find_stacks
from tests.forge.steps import stored, sweep
from tests.support.threads import elsewhere


def layer(number, head, base, *, repo="acme/api", head_repo=None):
    return Layer(Ref(repo, number), head_repo or repo, head, base)


def places(*layers):
    return {ref.number: (place.position, place.size, place.tip.number) for ref, place in find_stacks(layers).items()}


def test_positions_count_from_the_bottom_and_a_lone_pull_request_has_none():
    found = places(layer(3, "a", "main"), layer(1, "b", "a"), layer(2, "c", "b"), layer(9, "z", "main"))
    assert found == {3: (1, 3, 2), 1: (2, 3, 2), 2: (3, 3, 2)}


def test_the_shared_ancestor_of_a_branching_stack_names_the_lowest_tip():
    found = places(layer(1, "a", "main"), layer(2, "b", "a"), layer(7, "c", "b"), layer(5, "d", "a"))
    assert found == {1: (1, 4, 5), 2: (2, 4, 7), 7: (3, 4, 7), 5: (2, 4, 5)}


def test_nothing_stacks_on_a_forks_branch_or_on_another_repository():
    assert places(layer(1, "main", "main", head_repo="outsider/api"), layer(2, "b", "main")) == {}
    assert places(layer(1, "a", "main", repo="acme/web"), layer(2, "b", "a")) == {}


def test_a_cycle_is_cut_below_its_lowest_number():
    assert places(layer(1, "a", "b"), layer(2, "b", "a")) == {1: (1, 2, 2), 2: (2, 2, 2)}


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde")), max_size=8), st.randoms())
def test_any_tangle_of_branches_gives_the_same_sound_stacks_in_any_order(branches, random):
    layers = [layer(number, *pair) for number, pair in enumerate(branches, 1)]
    found = places(*layers)
    assert places(*random.sample(layers, len(layers))) == found
    assert all(position <= found[tip][0] <= size for position, size, tip in found.values())


def stored_places(tenant, repo):
    assert sweep(tenant) == []
    rows = {pr.number: stored(pr) for pr in repo.pull_requests}
    return {
        number: (row.stack_position, row.stack_size, row.stack_tip_ref)
        for number, row in rows.items()
        if row.stack_size
    }


@pytest.mark.parametrize(("branch", "source"), [("main", None), ("develop", "ruleset"), ("develop", "protection")])
def test_a_default_or_protected_branch_is_nobodys_parent(tenant, repo, branch, source):
    if source:
        repo.require_approvals(branch, source=source)
    repo.open_pull_request(head=branch, base="production")
    repo.open_pull_request(base=branch), repo.open_pull_request(base=branch)
    assert stored_places(tenant, repo) == {}


def test_stored_places_follow_every_change(tenant, repo, writer):
    bottom, middle, top = (repo.open_pull_request(base=base) for base in ("main", "change-1", "change-2"))
    assert stored_places(tenant, repo) == {number: (number, 3, "acme/api#3") for number in (1, 2, 3)}
    assert 'stack="2/3, tip acme/api#3"' in writer.call("forge_get_pull_request", ref=middle.ref)
    bottom.merge(), middle.retarget("main"), repo.rename("core")
    assert stored_places(tenant, repo) == {2: (1, 2, "acme/core#3"), 3: (2, 2, "acme/core#3")}
    repo.default_branch = top.base
    assert stored_places(tenant, repo) == {}


def test_the_default_branch_of_an_unsubscribed_repository_is_nobodys_parent(github, repo, writer):
    other = github.add_repo("acme/web")
    for pr in (other.open_pull_request(head="main", base="production"), other.open_pull_request()):
        assert "stack=" not in writer.call("forge_get_pull_request", ref=pr.ref)


def test_an_upgrade_fills_in_the_places_of_stored_rows(tenant, repo):
    for head, base in [("main", "production"), ("one", "main"), ("two", "one")]:
        repo.open_pull_request(head=head, base=base)
    places = stored_places(tenant, repo)
    PullRequest.objects.update(stack_position=None, stack_size=None, stack_tip_ref=None)
    elsewhere(lambda: import_module("forge.migrations.0004_stack_places").fill_in(apps, None))
    assert stored_places(tenant, repo) == places == {2: (1, 2, "acme/api#3"), 3: (2, 2, "acme/api#3")}
