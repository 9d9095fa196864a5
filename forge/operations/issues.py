"""The tools for issues."""

from dataclasses import replace
from functools import partial

from compass.core.errors import InvalidArgument
from forge.models import Intent, Issue, Level
from forge.observations import ForgeState
from forge.operations import bodies, items, ownership
from forge.operations.call import ForgeCall
from forge.operations.inputs import IssueChange, IssueListQuery, ItemQuery, NewIssue
from forge.operations.once import once
from forge.operations.outputs import IssueList, IssueView, Written, page_after
from forge.providers.types import Created, IssueFields


def get_issue(call: ForgeCall, query: ItemQuery) -> IssueView:
    issue = items.issue(call, call.authorize(query.ref, Level.READ, needs_code_host=False))
    row = items.stored(call, issue)
    assert isinstance(row, Issue)
    return IssueView(
        ref=row.ref,
        url=row.url,
        title=row.title,
        author=issue.post.author,
        state=ForgeState(row.forge_state),
        tracker_status=row.tracker_status or None,
        labels=row.labels if issue.labels is None else list(issue.labels),
        owned=row.owner_id == call.account.pk,
        updated_at=row.updated_at,
        body=bodies.excerpt(issue.post, query.body_offset),
    )


def list_issues(call: ForgeCall, query: IssueListQuery) -> IssueList:
    call.authorize_repo(query.repo, Level.READ, needs_code_host=False)
    found = call.tracker.list_issues(
        query.repo, state=query.state, labels=query.labels, page=query.page, authorize=call.authorize_moved
    )
    return IssueList(results=found.items, next=page_after(query.page, found))


def create_issue(call: ForgeCall, new: NewIssue) -> Written:
    call.authorize_repo(new.repo, Level.WRITE, needs_code_host=False)
    parent = items.parent(call, new.parent) if new.parent else None
    repository = items.repository(call, new.repo)
    fields = IssueFields(title=new.title, labels=new.labels, assignee=new.assignee or None, parent=parent)

    def send(intent: Intent) -> Created:
        body = bodies.compose(new.body, call.service, call.account, intent=intent.pk)
        return call.tracker.create_issue(repository, bodies.key(intent.pk), replace(fields, body=body))

    finish = partial(ownership.finish, call)
    return once(call, repository.name, send=send, find=ownership.find, finish=finish, creates_row=True)


def update_issue(call: ForgeCall, change: IssueChange) -> Written:
    ref = call.authorize(change.ref, Level.WRITE, needs_code_host=False)
    parent = items.parent(call, change.parent) if change.parent else None
    issue = items.issue(call, ref)
    if parent and parent.ref == issue.ref:
        raise InvalidArgument(f"{issue.ref} cannot be its own parent.", "parent")
    body = None
    if change.body is not None:
        body = bodies.compose(change.body, call.service, call.account, replacing=issue.post.body)
    given = change.model_dump(include={"title", "state", "labels", "assignee"})
    fields = IssueFields(**given, body=body, parent=parent, remove_parent=change.parent == "")
    with items.changing_state(call, issue.ref, change.state):
        if seen := call.tracker.update_issue(issue, fields):
            items.store_issue(call, seen)
        else:
            items.refresh_after_write(call, issue.ref)
    url = seen.url if seen else issue.post.url
    return Written(ref=str(issue.ref), url=url, summary=f"Set the {' and '.join(change.changed)} of {issue.ref}.")
