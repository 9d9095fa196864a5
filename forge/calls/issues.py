"""The tools for issues, on GitHub and on Linear."""

from functools import partial

from compass.core.errors import FailedPrecondition, InvalidArgument
from compass.core.fence import quoted
from compass.refs import Ref
from forge.calls import bodies, ownership, subjects
from forge.calls.inputs import IssueChange, IssueListQuery, ItemQuery, NewIssue
from forge.calls.once import once
from forge.calls.outputs import IssueList, IssueView, Written, page_after
from forge.calls.visit import Visit
from forge.clients.failures import NotFoundError
from forge.clients.github.lists import Lists
from forge.clients.github.writes import Writes
from forge.clients.linear.issues import Issues, Reading, Status
from forge.models import Intent, Issue, Level, Service
from forge.observations import ForgeState, IssueObservation
from forge.services import rows

STATUS_TYPES = {"open": "unstarted", "closed": "completed"}


def get_issue(visit: Visit, query: ItemQuery) -> IssueView:
    ref = visit.enter(query.ref, Level.READ, linear=True)
    if ref.on_github:
        subject = subjects.issue(visit, ref)
        row, post = subjects.stored(visit, subject), subject.post
        assert isinstance(row, Issue)
        labels = row.labels
    else:
        reading = _read_on_linear(visit, ref)
        row, post, labels = _store(visit, reading.observation), reading.post, list(reading.listed.labels)
    return IssueView(
        ref=row.ref,
        url=row.url,
        title=row.title,
        author=post.author,
        state=ForgeState(row.forge_state),
        tracker_status=row.tracker_status or None,
        labels=labels,
        owned=row.owner_id == visit.account.pk,
        updated_at=row.updated_at,
        body=bodies.excerpt(post, query.body_offset),
    )


def list_issues(visit: Visit, query: IssueListQuery) -> IssueList:
    visit.enter_repo(query.repo, Level.READ, linear=True)
    if Service.of(query.repo) == Service.GITHUB:
        found = Lists(visit.github.api, query.repo, visit.arrive).issues(query.state, query.labels, query.page)
    else:
        visit.arrive(query.repo)
        found = Issues(visit.linear.api).page(query.repo, query.state, query.labels, query.page)
    return IssueList(results=found.items, next=page_after(query.page, found))


def create_issue(visit: Visit, new: NewIssue) -> Written:
    visit.enter_repo(new.repo, Level.WRITE, linear=True)
    return _create_on_github(visit, new) if Service.of(new.repo) == Service.GITHUB else _create_on_linear(visit, new)


def update_issue(visit: Visit, change: IssueChange) -> Written:
    ref = visit.enter(change.ref, Level.WRITE, linear=True)
    ref, url = _update_on_github(visit, ref, change) if ref.on_github else _update_on_linear(visit, ref, change)
    changed = change.model_dump(exclude={"ref"}, exclude_defaults=True)
    return Written(ref=str(ref), url=url, summary=f"Set the {' and '.join(changed)} of {ref}.")


def _create_on_github(visit: Visit, new: NewIssue) -> Written:
    repo = subjects.repository(visit, new.repo).full_name

    def send(intent: Intent) -> ownership.Creation:
        body = bodies.compose(new.body, Service.GITHUB, visit.account, intent=intent.pk)
        try:
            return Writes(visit.github.api, repo).create_issue(title=new.title, body=body, labels=new.labels)
        except NotFoundError as refusal:  # The repository was there a moment ago: it has issues turned off.
            raise FailedPrecondition(str(refusal)) from None

    return once(visit, repo, send=send, find=ownership.find, finish=partial(ownership.finish, visit), creates_row=True)


def _create_on_linear(visit: Visit, new: NewIssue) -> Written:
    visit.arrive(new.repo)
    body, issues = bodies.compose(new.body, Service.LINEAR, visit.account), Issues(visit.linear.api)
    team = issues.team(new.repo)
    known = issues.label_ids(team, new.labels) if new.labels else {}
    if unknown := [label for label in new.labels if label.lower() not in known]:
        raise InvalidArgument(f"{team.key} has no label {quoted(unknown[0][:80])}.", "labels")
    fields = {"teamId": team.id, "title": new.title, "description": body, "labelIds": list(known.values())}

    def send(intent: Intent) -> ownership.Creation:
        return issues.create({"id": str(intent.pk), **fields})

    finish = partial(ownership.finish, visit)
    return once(visit, team.key, send=send, find=ownership.find, finish=finish, creates_row=True)


def _update_on_github(visit: Visit, ref: Ref, change: IssueChange) -> tuple[Ref, str]:
    if change.state.lower() not in ("", "open", "closed"):
        raise InvalidArgument(f"state should be open or closed on GitHub, not {quoted(change.state[:80])}.", "state")
    subject = subjects.issue(visit, ref)
    fields = {name: value for name, value in {"title": change.title, "state": change.state.lower()}.items() if value}
    if change.body is not None:
        fields["body"] = bodies.compose(change.body, Service.GITHUB, visit.account, replacing=subject.post.body)
    Writes(visit.github.api, subject.ref.repo).update_issue(subject.ref.number, fields)
    subjects.refresh_after_write(visit, subject.ref)
    return subject.ref, subject.post.url


def _update_on_linear(visit: Visit, ref: Ref, change: IssueChange) -> tuple[Ref, str]:
    issue, issues = _read_on_linear(visit, ref).observation, Issues(visit.linear.api)
    fields = {"title": change.title} if change.title else {}
    if change.body is not None:
        fields["description"] = bodies.compose(change.body, Service.LINEAR, visit.account)
    if change.state and change.state.lower() != issue.state:  # "open" must not send work in progress back to Todo.
        fields["stateId"] = _status_called(change.state, issues.statuses(issue.repo_id)).id
    row = _store(visit, issues.update(issue.forge_id, fields) if fields else issue)
    return Ref.from_stored(row.ref), row.url


def _status_called(name: str, statuses: list[Status]) -> Status:
    wanted = _spelling(name)
    named = [status for status in statuses if _spelling(status.name) == wanted]
    for status in named or [status for status in statuses if status.type == STATUS_TYPES.get(wanted)]:
        return status
    options = ", ".join(quoted(status.name) for status in statuses)
    raise InvalidArgument(f"state should be open, closed or one of {options}, not {quoted(name[:80])}.", "state")


def _spelling(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").replace("-", " ").split())


def _read_on_linear(visit: Visit, ref: Ref) -> Reading:
    reading = Issues(visit.linear.api).read(ref)
    visit.arrive(reading.observation.ref.repo)
    return reading


def _store(visit: Visit, issue: IssueObservation) -> Issue:
    with visit.scope():
        return rows.store_issue(issue)
