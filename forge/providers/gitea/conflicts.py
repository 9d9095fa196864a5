"""Tells conflicts from a merge check that is still running. Gitea reports both as `mergeable: false`."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone
from redis import RedisError

from compass.core import redis
from forge.providers.gitea.payloads import PullRequest, Repository

USUAL_CHECK = timedelta(seconds=5)
"""Every push to the base starts a check. The gate stays as it is for this long, so that it does not flap."""
WAIT_FOR_EACH = timedelta(seconds=1)
"""Gitea checks the open pull requests in turn."""
REMEMBERED = timedelta(days=7)


class Mergeability(NamedTuple):
    state: str
    """The observation's `mergeable_state`."""
    obstacle: str = ""


def judge(repository: Repository, pull: PullRequest) -> Mergeability:
    """It has conflicts once its head has stayed unmergeable for longer than a check can be expected to take."""
    if pull.draft:  # Never mergeable, so its conflicts cannot be seen.
        return Mergeability("draft")
    lasted = _time_unmergeable(pull)
    if pull.mergeable:
        return Mergeability("mergeable")
    if lasted < USUAL_CHECK:
        return Mergeability("unknown")
    # A branch that holds all of its base cannot conflict with it.
    if pull.is_behind and lasted >= USUAL_CHECK + WAIT_FOR_EACH * repository.open_pr_counter:
        return Mergeability("dirty")
    return Mergeability("unknown", "Gitea is checking it for conflicts")


def _time_unmergeable(pull: PullRequest) -> timedelta:
    """Keeps the first sighting in Redis, since the next one may be another process's."""
    key, now = f"gitea-unmergeable:{pull.html_url}:{pull.head.sha}", timezone.now().timestamp()
    try:
        if pull.mergeable:
            redis.client().delete(key)
            return timedelta(0)
        redis.client().set(key, now, nx=True, ex=REMEMBERED)
        return timedelta(seconds=now - float(redis.client().get(key) or now))
    except RedisError:
        return USUAL_CHECK
