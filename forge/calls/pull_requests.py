"""The tools that read, create and change pull requests."""

from functools import partial

from compass.core.errors import PermissionDenied
from compass.refs import Ref
from forge import selectors
from forge.calls import bodies, ownership, subjects
from forge.calls.inputs import (
    FileListQuery,
    ItemQuery,
    LogQuery,
    NewPullRequest,
    PullRequestChange,
    PullRequestFilter,
    PullRequestListQuery,
)
from forge.calls.once import once
from forge.calls.outputs import (
    CheckLog,
    FileList,
    PullRequestList,
    PullRequestView,
    ReviewView,
    ThreadView,
    Written,
    page_after,
)
from forge.calls.visit import Visit
from forge.clients.failures import ForgeError
from forge.clients.github import logs
from forge.clients.github.api import PAGE_SIZE
from forge.clients.github.lists import MOST_FILES, Lists
from forge.clients.github.posts import Posts, Subject, ThreadWithPosts
from forge.clients.github.writes import Writes
from forge.models import Intent, Level, PullRequest, Service
from forge.models.rows import REVIEWS

FROM_THE_ROW = PullRequestView.model_fields.keys() - {"state", "owned", "body", "reviews", "threads"}


def get_pull_request(visit: Visit, query: ItemQuery) -> PullRequestView:
    subject = subjects.pull_request(visit, visit.enter(query.ref, Level.READ))
    row, posts = subjects.stored(visit, subject), Posts(visit.github.api)
    assert isinstance(row, PullRequest)
    return PullRequestView(
        **{name: getattr(row, name) for name in FROM_THE_ROW},
        state=row.forge_state,
        owned=row.owner_id == visit.account.pk,
        body=bodies.excerpt(subject.post, query.body_offset),
        reviews=_reviews(row, posts) if row.reviews else [],
        threads=[_thread(thread) for thread in posts.threads(subject.ref)] if row.threads else [],
    )


def list_pull_requests(visit: Visit, query: PullRequestListQuery) -> PullRequestList:
    visit.enter_repo(query.repo, Level.READ)
    lists = Lists(visit.github.api, query.repo, visit.arrive)
    state = query.state or (PullRequestFilter.ALL if query.commit_sha else PullRequestFilter.OPEN)
    if query.paths:
        found = lists.touching(query.paths, state, query.page)
    else:
        found = lists.pull_requests(state, query.page, query.commit_sha)
    return PullRequestList(results=found.items, next=page_after(query.page, found))


def list_pull_request_files(visit: Visit, query: FileListQuery) -> FileList:
    ref = visit.enter(query.ref, Level.READ)
    found = Lists(visit.github.api, ref.repo, visit.arrive).files(ref.number, query.page)
    capped = bool(found.items) and (query.page - 1) * PAGE_SIZE + len(found.items) >= MOST_FILES
    return FileList(results=found.items, next=page_after(query.page, found), capped=capped)


def get_check_log(visit: Visit, query: LogQuery) -> CheckLog:
    visit.enter_repo(query.repo, Level.READ)
    tail = logs.read_tail(visit.github.api, query.repo, query.check_run_id, query.max_bytes, visit.arrive)
    return CheckLog.model_validate(tail, from_attributes=True)


def create_pull_request(visit: Visit, new: NewPullRequest) -> Written:
    visit.enter_repo(new.repo, Level.WRITE)
    text = f"{new.body}\n\nCloses {visit.read_ref(new.issue, 'issue')}" if new.issue else new.body
    home = subjects.repository(visit, new.repo)

    def send(intent: Intent) -> ownership.Creation:
        body = bodies.compose(text, Service.GITHUB, visit.account, intent=intent.pk)
        return Writes(visit.github.api, home.full_name).create_pull_request(
            title=new.title, body=body, head=new.head, base=new.base or home.default_branch, draft=new.draft
        )

    finish = partial(ownership.finish, visit)
    return once(
        visit, home.full_name, send=send, find=ownership.find, finish=finish, creates_row=True, head_branch=new.head
    )


def update_pull_request(visit: Visit, change: PullRequestChange) -> Written:
    subject = _own_pull_request(visit, visit.enter(change.ref, Level.WRITE))
    ref, writes, done = subject.ref, Writes(visit.github.api, subject.ref.repo), []
    fields = {"title": change.title} if change.title else {}
    if change.body is not None:
        fields["body"] = bodies.compose(change.body, Service.GITHUB, visit.account, replacing=subject.post.body)
    if fields:  # First, so that reviewers are not called to the old text.
        writes.update_pull_request(ref.number, fields)
        done.append(f"Set the {' and '.join(fields)} of {ref}.")
    if change.ready is not None:
        state = "ready for review" if change.ready else "a draft"
        try:
            if change.ready == subject.draft:
                writes.set_ready(subject.post.id, change.ready)
        except ForgeError as error:
            subjects.refresh_after_write(visit, ref)
            raise visit.failure(error, after=" ".join([*done, f"Making {ref} {state} failed."])) from None
        done.append(f"{ref} is {state}.")
    subjects.refresh_after_write(visit, ref)
    return Written(ref=str(ref), url=subject.post.url, summary=" ".join(done))


def _own_pull_request(visit: Visit, ref: Ref) -> Subject:
    with visit.scope():
        row = selectors.rows_by_ref([str(ref)]).get(str(ref))
    refusal = PermissionDenied(f"Only the agent that created {ref} through Compass may change it. Comment instead.")
    if row is None or row.owner_id != visit.account.pk:
        raise refusal
    subject = subjects.pull_request(visit, ref)
    if subject.post.id != row.node_id:  # Another repository has taken the name since.
        raise refusal
    return subject


def _reviews(row: PullRequest, posts: Posts) -> list[ReviewView]:
    """GitHub wraps each reply to a thread in a review with no verdict and no text. Those are left out."""
    texts = {post.id: post for post in posts.reviews(Ref(row.repo, row.number))}
    return [
        ReviewView(**dict(bodies.view(post, 0, bodies.REMARK_SHOWN)), state=review.state, commit=review.commit)
        for review in REVIEWS.validate_python(row.reviews)
        if (post := texts.get(review.id)) and (post.body or review.state != "commented")
    ]


def _thread(node: ThreadWithPosts) -> ThreadView:
    return ThreadView(
        **vars(node.thread()),
        line=node.line,
        comment_count=node.latest.total_count,
        comments=[bodies.view(post, 0, bodies.REMARK_SHOWN) for post in node.posts()],
    )
