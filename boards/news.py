"""The events about boards, and how the forges' news reaches the boards that it concerns."""

from collections.abc import Collection

from django.db.models import QuerySet

from boards import ties
from boards.models import NamedRef
from boards.schemas import WrittenBoard
from compass.accounts.models import Account
from compass.accounts.selectors import viewers_of_agent
from compass.accounts.status import announce_refresh
from compass.comms import notices
from compass.core import events
from forge.gates import Gate
from forge.models import Issue, PullRequest, Row
from forge.sweeps import name_source

NOTICED_GATES = {
    *(Gate.CHECKS_FAILED, Gate.CHANGES_REQUESTED, Gate.CONFLICTS, Gate.QUEUE_FAILED, Gate.QUEUE_REMOVED, Gate.MERGED)
}


def announce_change(agent: Account, board: WrittenBoard) -> None:
    events.publish(
        "board_changed", to=viewers_of_agent, subject=agent.pk, agent=agent.handle, version=board.version, board=board
    )


def on_pull_request(pull_request: PullRequest, before: PullRequest | None, changed: bool, **_: object) -> None:
    if changed:
        # At first sight, one that merged long ago is no news.
        news = _notable(pull_request) and (_notable(before) != pull_request.gate if before else pull_request.is_open)
        for agent in _agents_of(pull_request, before):
            announce_refresh(agent)
            if news:
                notices.queue_pull_request(agent, pull_request.ref, pull_request.gate, pull_request.gate_reason)


def on_issue(issue: Issue, before: Issue | None, changed: bool, **_: object) -> None:
    if changed:
        for agent in _agents_of(issue, before):
            announce_refresh(agent)


@name_source
def named_on_boards(refs: Collection[str]) -> Collection[str]:
    """The sweeps keep these fresh even outside the subscriptions."""
    return set(NamedRef.objects.filter(ref__in=refs, agent__retired_at=None).values_list("ref", flat=True))


def _notable(pull_request: PullRequest) -> str | None:
    """Its gate, if an agent should hear of it. A queue entry that may yet recover asks nothing of the agent."""
    recovering = pull_request.gate == Gate.QUEUE_FAILED and (entry := pull_request.entry) and entry.may_recover
    return pull_request.gate if pull_request.gate in NOTICED_GATES and not recovering else None


def _agents_of(row: Row, before: Row | None) -> QuerySet[Account]:
    tied = ties.agents_by_row(type(row), [row.pk], was_open=before is not None and before.is_open).get(row.pk, [])
    return Account.objects.filter(pk__in=tied, retired_at=None).order_by("pk")
