from datetime import UTC, datetime

import pytest

from forge.observations import Review
from forge.reviews import judge_reviews


def at(hour):
    return datetime(2026, 1, 1, hour, tzinfo=UTC)


def review(state, hour=10, *, author="ann", commit="head", **more):
    return Review(id=f"{author}{hour}", author=author, state=state, commit=commit, submitted_at=at(hour), **more)


@pytest.mark.parametrize(
    ("reviews", "events", "coverage"),
    [
        ([], {}, "none"),
        ([review("approved")], {}, "covered"),
        ([review("approved", commit="older")], {}, "stale"),
        ([review("approved", commit=None)], {}, "stale"),
        ([review("approved", commit="older"), review("approved", author="bob")], {}, "covered"),
        ([review("approved")], {"force_pushed_at": at(9)}, "covered"),
        ([review("approved")], {"force_pushed_at": at(10)}, "stale"),
        ([review("approved")], {"force_pushed_at": at(11)}, "stale"),
        ([review("approved", is_bot=True)], {}, "none"),
        ([review("approved", can_push=False)], {}, "none"),
        ([review("approved", author=None)], {}, "none"),
        ([review("approved"), review("dismissed", 11)], {}, "none"),
        ([review("changes_requested", 11), review("approved")], {}, "none"),
        ([review("approved")], {"unmatched_dismissal_at": at(11)}, "unknown"),
        ([review("approved", 12)], {"unmatched_dismissal_at": at(11)}, "covered"),
    ],
)
def test_coverage(reviews, events, coverage):
    assert judge_reviews(reviews, head_sha="head", **events).coverage == coverage


def test_approving_withdraws_ones_own_objection_only():
    reviews = [review("changes_requested"), review("changes_requested", author="bob"), review("approved", 11)]
    assert judge_reviews(reviews, head_sha="head").changes_requested_by == ("bob",)


def test_a_push_answers_the_objections_until_someone_objects_to_it_too():
    old, new = review("changes_requested", commit="older"), review("changes_requested", author="bob")
    assert judge_reviews([old], head_sha="head").pushed_since_changes_requested
    assert not judge_reviews([old, new], head_sha="head").pushed_since_changes_requested
