from collections import defaultdict
from collections.abc import Sequence

from django.utils import timezone

from asks import selectors as asks
from boards import summaries, ties
from boards.summaries import Member
from boards.ties import Tie
from compass.accounts.models import Account
from compass.core import prepared
from compass.inbox import items
from compass.inbox.schemas import Item

_BASED_ON = """
    SELECT repo, base_branch, ref FROM forge_pullrequest
    WHERE forge_state = 'open' AND base_branch IN (SELECT unnest(%(branches)s::text[])) ORDER BY number
"""


def inbox(user: Account, fleet: Sequence[Member] | None = None) -> list[Item]:
    """All that waits on this person: from the agents they own, and any ask they may answer."""
    fleet = summaries.fleet(user.pk) if fleet is None else fleet
    agents = [member for member in fleet if member.owner_id == user.pk and not member.retired]
    mine = {agent.id for agent in agents}
    at_a_gate = [tie for tie in ties.needing_a_person(items.KIND_BY_GATE) if tie.agent_id in mine]
    found = items.gather(agents, at_a_gate, list(map(items.of_ask, asks.waiting_on(user))), timezone.now())
    above = _stacked_on(at_a_gate)
    for item in found:
        if item.ref in above and not item.ask_id:
            item.blocks = list(dict.fromkeys([*item.blocks, *above[item.ref]]))
    return found


def _stacked_on(waiting: Sequence[Tie]) -> dict[str, list[str]]:
    """The open pull requests that are based on each of these, in its own repository."""
    heads = {(tie.repo, tie.head_branch): tie.ref for tie in waiting if tie.head_repo == tie.repo}
    above = defaultdict(list)
    for repo, base_branch, ref in prepared.rows(_BASED_ON, branches=[branch for _, branch in heads]):
        if below := heads.get((repo, base_branch)):
            above[below].append(ref)
    return above
