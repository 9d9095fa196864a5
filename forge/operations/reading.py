"""What the page of a pull request reads from the forge, besides its diff."""

from contextlib import suppress
from dataclasses import dataclass

from compass.core.errors import FailedPrecondition
from forge import identities
from forge.models import Level
from forge.operations import bodies, items, pull_requests
from forge.operations.call import ForgeCall
from forge.operations.inputs import LogQuery, RefInput
from forge.operations.outputs import CheckLog, PostView, PullRequestView
from forge.providers.code import Head
from forge.providers.errors import ForgeError, LogForbiddenError
from forge.providers.types import LARGEST_BODY_BYTES

COMMENTS_SHOWN = 30
REMARK_SHOWN = 4000


@dataclass(frozen=True)
class Discussion:
    pull_request: PullRequestView
    comments: list[PostView]
    """The latest, oldest first."""
    has_earlier_comments: bool


def get_discussion(call: ForgeCall, query: RefInput) -> Discussion:
    item = items.pull_request(call, call.authorize(query.ref, Level.READ))
    view = pull_requests.describe(call, item, bodies.excerpt(item.post, 0, LARGEST_BODY_BYTES), REMARK_SHOWN)
    found = call.code_host.list_comments(item.ref, 1, COMMENTS_SHOWN, call.authorize_moved)
    return Discussion(view, [bodies.view(post, 0, REMARK_SHOWN) for post in reversed(found.items)], found.more)


def get_head(call: ForgeCall, query: RefInput) -> Head:
    ref = call.authorize(query.ref, Level.READ)
    return call.code_host.code_of(ref, call.authorize_moved).head


def get_check_log(call: ForgeCall, query: LogQuery) -> CheckLog:
    """Where only a repository's owner may find a log, the viewer may be one although Compass is not."""
    try:
        return pull_requests.get_check_log(call, query)
    except LogForbiddenError:
        with suppress(FailedPrecondition, ForgeError), identities.acting_as(call.account, call.service) as (host, _):
            tail = host.get_check_log(query.repo, query.check_run_id, query.max_bytes, call.authorize_moved)
            return CheckLog.model_validate(tail, from_attributes=True)
        raise
