"""The repositories and teams in which agents work, whether or not they are subscribed."""

from collections import Counter

from boards.models import NamedRef, WorkedBranch
from compass.accounts.models import IN_USE, Account
from compass.accounts.selectors import seen_one_by_one
from compass.refs import Ref


def agents_by_repository(viewer: Account) -> Counter[str]:
    """Counts the agents in use that the viewer sees, by their worktrees' branches and the refs on their boards."""
    agents = list(seen_one_by_one(viewer).filter(IN_USE).values_list("pk", flat=True))
    pairs = set(WorkedBranch.objects.filter(agent__in=agents).values_list("agent", "repo"))
    named = NamedRef.objects.filter(agent__in=agents).values_list("agent", "ref")
    pairs |= {(agent, Ref.from_stored(ref).repo) for agent, ref in named}
    return Counter(repo for _, repo in pairs)
