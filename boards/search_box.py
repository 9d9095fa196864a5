"""What the pages' search box finds on boards and among pull requests and issues. It runs at every pause in typing."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.contrib.postgres.fields import ArrayField
from django.db.models import BigIntegerField, Func, Q, Value
from django.utils import timezone

from boards import full_text
from boards.full_text import Term
from boards.models import IndexedTask
from boards.schemas import TaskState
from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.core.prepared import Ids
from compass.refs import Grammar
from forge import queries as forge_queries
from forge.queries import FoundRow

CLOSED_FOUND_FOR = timedelta(days=7)
"""After that, a closed pull request or issue is found only by its ref or number."""


class FoundTask(NamedTuple):
    agent: str
    key: str
    title: str
    state: str
    ref: str | None
    """The one that the query names, or else the task's first."""


def tasks(agents: Sequence[AgentSummary], query: str, grammar: Grammar, limit: int) -> list[FoundTask]:
    """Returns the unfinished ones first, and then by the latest board."""
    handles = {each.id: each.handle for each in sorted(agents, key=lambda each: each.unwritten_since, reverse=True)}
    ids = Value(list(handles), ArrayField(BigIntegerField()))
    found = IndexedTask.objects.filter(full_text.condition(query, grammar), agent__in=Ids(handles))
    place = Func(ids, "agent", function="array_position", output_field=BigIntegerField())
    ranked = found.alias(done=Q(state=TaskState.DONE.value), place=place).order_by("done", "place", "pk")
    rows = ranked.values_list("agent", "key", "title", "state", "refs", "wait_refs")[:limit]
    named = [term for terms in full_text.parse(query, grammar) for term in terms if term.ref or term.number]
    return [
        FoundTask(handles[agent_id], key, title, state, _ref_to_show(named, refs, wait_refs))
        for agent_id, key, title, state, refs, wait_refs in rows
    ]


def halted(agents: Sequence[AgentSummary], query: str, grammar: Grammar) -> list[AgentSummary]:
    """Returns the agents whose halt matches, by its ref or its reason."""
    alternatives = full_text.parse(query, grammar)
    return [
        agent for agent in agents if agent.summary["halt"] and any(_in_halt(terms, agent) for terms in alternatives)
    ]


def rows(viewer: Account, query: str, grammar: Grammar, limit: int) -> list[FoundRow]:
    """Returns the pull requests and issues that the viewer may read, whether or not a board has them."""
    since, found = timezone.now() - CLOSED_FOUND_FOR, list[FoundRow]()
    for terms in full_text.parse(query, grammar):
        found += forge_queries.find_rows(
            viewer,
            refs=_refs_meant(terms[0], grammar) if len(terms) == 1 and not terms[0].negated else [],
            words=[word for term in terms if not term.negated for word in term.ascii_words],
            wanted=[term.pattern for term in terms if not term.negated],
            unwanted=[term.pattern for term in terms if term.negated],
            closed_since=since,
            limit=limit,
        )
    return list(dict.fromkeys(found))[:limit]


def _ref_to_show(named: list[Term], refs: list[str], wait_refs: list[str]) -> str | None:
    asked_for = [ref for term in named for ref in (*refs, *wait_refs) if re.search(term.pattern, ref)]
    return next(iter([*asked_for, *refs]), None)


def _in_halt(terms: list[Term], agent: AgentSummary) -> bool:
    """As for a task, a word may be the beginning of the agent's handle if another one is in the text."""
    halt = agent.summary["halt"]
    text = f"{halt['ref'] or ''} {halt['reason']}"
    present = [term for term in terms if re.search(term.pattern, text)]
    missing = [term for term in terms if not term.negated and term not in present]
    wanted = bool(present) and not any(term.negated for term in present)
    return wanted and all(agent.handle.startswith(term.as_handle) for term in missing)


def _refs_meant(term: Term, grammar: Grammar) -> list[str]:
    if term.number:
        return [f"{repo}#{term.number}" for site in grammar.sites for repo in site.repos]
    return [term.ref] if term.ref else []
