from collections import defaultdict
from collections.abc import Sequence

from django.utils import timezone

from asks import selectors as asks
from boards import queries, summaries
from boards.board_refs import BoardRef
from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.inbox import items
from compass.inbox.schemas import Item
from forge.models import PullRequest
from forge.models.rows import OPEN


def inbox(user: Account, fleet: Sequence[AgentSummary] | None = None) -> list[Item]:
    """Returns all that waits on the user: items from the agents they own, and any ask that they may answer."""
    fleet = summaries.fleet(user.pk) if fleet is None else fleet
    agents = [agent for agent in fleet if agent.owner_id == user.pk and not agent.retired]
    mine = {agent.id for agent in agents}
    at_a_gate = [row for row in queries.pull_requests_needing_a_person(items.KIND_BY_GATE) if row.agent_id in mine]
    found = items.build(agents, at_a_gate, asks.waiting_on(user), timezone.now())
    above = _stacked_on(at_a_gate)
    for item in found:
        if item.ref in above and not item.ask_id:
            item.blocks = list(dict.fromkeys([*item.blocks, *above[item.ref]]))
    return found


def _stacked_on(waiting: Sequence[BoardRef]) -> dict[str, list[str]]:
    """Returns, by ref, the open pull requests in the same repository that are stacked on each of these."""
    heads = {(row.repo, row.head_branch): row.ref for row in waiting if row.head_repo == row.repo}
    above = defaultdict(list)
    stacked = PullRequest.objects.filter(OPEN, stack_position__gt=1).order_by("number")
    based_on = stacked.filter(base_branch__in={branch for _, branch in heads})
    for repo, base_branch, ref in based_on.values_list("repo", "base_branch", "ref"):
        if below := heads.get((repo, base_branch)):
            above[below].append(ref)
    return above
