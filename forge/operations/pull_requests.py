"""The tools that read, create and change pull requests."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from compass.core.errors import PermissionDenied
from compass.refs import Ref
from forge import selectors
from forge.models import Intent, Level, PullRequest
from forge.models.rows import REVIEWS
from forge.observations import Part
from forge.operations import bodies, items, ownership
from forge.operations.call import ForgeCall
from forge.operations.inputs import (
    FileListQuery,
    ItemQuery,
    LogQuery,
    NewPullRequest,
    PullRequestChange,
    PullRequestFilter,
    PullRequestListQuery,
    PullRequestState,
)
from forge.operations.once import once
from forge.operations.outputs import (
    CheckLog,
    Excerpt,
    FileList,
    PullRequestList,
    PullRequestView,
    ReviewView,
    ThreadView,
    Written,
    page_after,
)
from forge.providers.errors import ForgeError
from forge.providers.types import Created, Item, Post, ThreadDetail

FROM_THE_ROW = PullRequestView.model_fields.keys() - {"state", "owned", "body", "reviews", "threads"}


class _Step(NamedTuple):
    """One request of an update, with the words for its failure and for its success."""

    send: Callable[[], None]
    attempt: str
    success: str


def get_pull_request(call: ForgeCall, query: ItemQuery) -> PullRequestView:
    item = items.pull_request(call, call.authorize(query.ref, Level.READ))
    return describe(call, item, bodies.excerpt(item.post, query.body_offset), bodies.REMARK_SHOWN)


def describe(call: ForgeCall, item: Item, body: Excerpt, remark_length: int) -> PullRequestView:
    """Reads the rest of the pull request, and stores it."""
    row = items.stored(call, item)
    assert isinstance(row, PullRequest)
    readable = {part: getattr(row, part) and part not in row.unreadable for part in (Part.REVIEWS, Part.THREADS)}
    reviews = call.code_host.list_reviews(Ref(row.repo, row.number)) if readable[Part.REVIEWS] else []
    threads = call.code_host.list_threads(item.ref) if readable[Part.THREADS] else []
    return PullRequestView(
        **{name: getattr(row, name) for name in FROM_THE_ROW},
        state=row.forge_state,
        owned=row.owner_id == call.account.pk,
        body=body,
        reviews=_reviews(row, reviews, remark_length),
        threads=[_thread(thread, remark_length) for thread in threads],
    )


def list_pull_requests(call: ForgeCall, query: PullRequestListQuery) -> PullRequestList:
    call.authorize_repo(query.repo, Level.READ)
    state = query.state or (PullRequestFilter.ALL if query.commit_sha else PullRequestFilter.OPEN)
    found = call.code_host.list_pull_requests(
        query.repo,
        state=state,
        paths=query.paths,
        commit_sha=query.commit_sha,
        page=query.page,
        authorize=call.authorize_moved,
    )
    return PullRequestList(results=found.items, next=page_after(query.page, found))


def list_pull_request_files(call: ForgeCall, query: FileListQuery) -> FileList:
    ref = call.authorize(query.ref, Level.READ)
    found = call.code_host.list_files(ref, query.page, call.authorize_moved)
    return FileList(results=found.items, next=page_after(query.page, found), capped=found.capped)


def get_check_log(call: ForgeCall, query: LogQuery) -> CheckLog:
    call.authorize_repo(query.repo, Level.READ)
    tail = call.code_host.get_check_log(query.repo, query.check_run_id, query.max_bytes, call.authorize_moved)
    return CheckLog.model_validate(tail, from_attributes=True)


def create_pull_request(call: ForgeCall, new: NewPullRequest) -> Written:
    call.authorize_repo(new.repo, Level.WRITE)
    text = f"{new.body}\n\nCloses {call.read_ref(new.issue, 'issue')}" if new.issue else new.body
    repository = items.repository(call, new.repo)

    def send(intent: Intent) -> Created:
        body = bodies.compose(text, call.service, call.account, intent=intent.pk)
        return call.code_host.create_pull_request(
            repository.name,
            title=new.title,
            body=body,
            head=new.head,
            base=new.base or repository.default_branch,
            draft=new.draft,
        )

    finish = partial(ownership.finish, call)
    return once(
        call, repository.name, send=send, find=ownership.find, finish=finish, creates_row=True, head_branch=new.head
    )


def update_pull_request(call: ForgeCall, change: PullRequestChange) -> Written:
    item = _own_pull_request(call, call.authorize(change.ref, Level.WRITE))
    ref, done = item.ref, list[str]()
    with items.changing_state(call, ref, change.state):
        for step in _steps(call, item, change):
            try:
                step.send()
            except ForgeError as error:
                items.refresh_after_write(call, ref)
                raise call.failure(error, after=" ".join([*done, f"{step.attempt} failed."])) from None
            done.append(step.success)
        items.refresh_after_write(call, ref)
    return Written(ref=str(ref), url=item.post.url, summary=" ".join(done))


def _steps(call: ForgeCall, item: Item, change: PullRequestChange) -> list[_Step]:
    """A closed pull request takes no new base, and reviewers who are told that it is ready should see its new text."""
    host, ref, steps = call.code_host, item.ref, []
    fields = {name: value for name, value in {"title": change.title, "base": change.base}.items() if value}
    if change.body is not None:
        fields["body"] = bodies.compose(change.body, call.service, call.account, replacing=item.post.body)
    if fields:
        what = f"the {' and '.join(fields)} of {ref}"
        steps.append(_Step(partial(host.update_pull_request, item, fields), f"Setting {what}", f"Set {what}."))
    if (ready := change.ready) is not None:
        state = "ready for review" if ready else "a draft"
        send = partial(host.set_ready, item, ready) if ready == item.draft else lambda: None
        steps.append(_Step(send, f"Making {ref} {state}", f"{ref} is {state}."))
    if change.state:
        set_state = partial(host.update_pull_request, item, {"state": change.state})
        if change.state == PullRequestState.OPEN:
            steps.insert(0, _Step(set_state, f"Reopening {ref}", f"{ref} is open."))
        else:
            steps.append(_Step(set_state, f"Closing {ref}", f"{ref} is closed."))
    return steps


def _own_pull_request(call: ForgeCall, ref: Ref) -> Item:
    with call.scope():
        row = selectors.row_on(call.service, ref)
    refusal = PermissionDenied(
        f"Only the agent that created {ref} through Compass, or was handed it, may change it. Comment instead."
    )
    if row is None or row.owner_id != call.account.pk:
        raise refusal
    item = items.pull_request(call, ref)
    if item.post.id != row.node_id:  # Another repository has taken the name since.
        raise refusal
    return item


def _reviews(row: PullRequest, posts: list[Post], length: int) -> list[ReviewView]:
    """Leaves out reviews with no verdict and no text, in which a forge wraps each reply to a thread."""
    texts = {post.id: post for post in posts}
    return [
        ReviewView(**dict(bodies.view(post, 0, length)), state=review.state, commit=review.commit)
        for review in REVIEWS.validate_python(row.reviews)
        if (post := texts.get(review.id)) and (post.body or review.state != "commented")
    ]


def _thread(detail: ThreadDetail, length: int) -> ThreadView:
    return ThreadView(
        **vars(detail.thread),
        line=detail.line,
        comment_count=detail.comment_count,
        comments=[bodies.view(post, 0, length) for post in detail.posts],
    )
