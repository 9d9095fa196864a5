"""An agent's page, which shows its board."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from boards import moving, selectors
from boards.history import selectors as history
from boards.overlaps import selectors as overlaps
from boards.schemas import RefState, Task
from boards.usage import selectors as usage
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent, sharing_owners
from compass.accounts.sessions import signed_in
from compass.refs import Ref
from compass.web import fragments, history_rows, successors
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.views import cost
from forge import selectors as forge

IN_THE_TIMELINE = 10
OVERLAPS_SHOWN = 10


@require_safe
@never_cache
@signed_in
def agent_detail(request: SignedInRequest, handle: str) -> HttpResponse:
    agent, layout = access_agent(request.user, handle), Layout.for_user(request.user)
    board = selectors.board(request.user, agent, layout.grammar).parsed()
    refs = {state.ref: state for state in board.refs}
    ungranted = _ungranted(request.user, agent, board.refs)
    timeline, ids = history.timeline(request.user, agent, IN_THE_TIMELINE), history.task_ids(agent)
    costs = usage.of_tasks(request.user, agent)
    excerpts = overlaps.of_agents(request.user, [each.id for each in layout.fleet], [agent.pk], OVERLAPS_SHOWN)
    overlapping, overlap_count = excerpts.get(agent.pk, ([], 0))
    person = "you" if agent.owner_id == request.user.pk else f"@{agent.owner}"
    tasks = [(*_with_refs(task, refs), ids.get(task.key), costs.get(ids.get(task.key))) for task in board.tasks]
    context = {
        "layout": layout,
        "agent": agent,
        "board": board,
        "person": person,
        "shared": agent.owner_id != request.user.pk and agent.owner_id in sharing_owners(request.user),
        "ungranted": ungranted,
        "tasks": [(*each, fragments.version(layout.grammar, board.focus, person, models=each)) for each in tasks],
        "overlaps": [(each, *each.other_than(agent.handle)) for each in overlapping],
        "more_overlaps": overlap_count - len(overlapping),
        "spent": cost.lately(request, agent),
        "timeline": history_rows.rows(timeline.results),
        "untracked": [refs[ref] for ref in board.untracked_refs],
        "stopped": any(each.id == agent.pk and each.is_stopped for each in layout.fleet),
        "unfinished": moving.unfinished(board),
        "successors": [pair for pair in successors.suggested(request.user, layout) if pair[0].id != agent.pk],
    }
    return render(request, "web/agent.html", context)


def _ungranted(user: Account, agent: Account, refs: list[RefState]) -> list[tuple[Account, list[str]]]:
    """Returns whose missing grant, the user's or the agent's, keeps which repositories and teams off the board."""
    repos = {Ref.from_stored(state.ref).repo for state in refs if state.kind == "unknown"}
    lacking = sorted(forge.without_a_grant([user, agent], repos).items()) if repos else []
    return [
        (account, its_repos)
        for account in (user, agent)
        if (its_repos := [repo for repo, without in lacking if without == account])
    ]


def _with_refs(task: Task, refs: dict[str, RefState]) -> tuple[Task, RefState | None, list[RefState]]:
    """Returns the task, the ref to show in its heading if any, and the refs that get a line each.

    The primary ref gets no line where that would add nothing: it is unknown, or an issue with the task's title.
    """
    lines = [refs[ref] for ref in task.own_refs]
    if task.primary_ref and (lines[0].kind == "unknown" or (lines[0].kind, lines[0].title) == ("issue", task.title)):
        return task, lines[0], lines[1:]
    return task, None, lines
