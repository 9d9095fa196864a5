"""The events about boards, and how the forges' news reaches the boards that it concerns."""

from django.db.models import QuerySet

from boards import ties
from boards.schemas import WrittenBoard
from compass.accounts.models import Account
from compass.accounts.selectors import viewers_of_agent
from compass.core import events
from forge.models import Issue, PullRequest, Row


def announce_change(agent: Account, board: WrittenBoard) -> None:
    events.publish(
        "board_changed", to=viewers_of_agent, subject=agent.pk, agent=agent.handle, version=board.version, board=board
    )


def announce_refresh(agent: Account) -> None:
    events.publish("board_refreshed", to=viewers_of_agent, subject=agent.pk, agent=agent.handle)


def on_pull_request(pull_request: PullRequest, before: PullRequest | None, changed: bool, **_: object) -> None:
    if changed:
        for agent in _agents_of(pull_request, before):
            announce_refresh(agent)


def on_issue(issue: Issue, before: Issue | None, changed: bool, **_: object) -> None:
    if changed:
        for agent in _agents_of(issue, before):
            announce_refresh(agent)


def _agents_of(row: Row, before: Row | None) -> QuerySet[Account]:
    tied = ties.agents_of(row, was_open=before is not None and before.is_open)
    return Account.objects.filter(pk__in=tied, retired_at=None).order_by("pk")
