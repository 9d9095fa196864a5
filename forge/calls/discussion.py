"""The tools for comments, reviews and review threads."""

from compass.core.errors import FailedPrecondition, NotFound
from compass.core.fence import quoted
from forge import comments
from forge.calls import bodies, subjects
from forge.calls.inputs import CommentListQuery, NewComment, NewReview, ThreadReply, Verdict
from forge.calls.once import earliest, once
from forge.calls.outputs import CommentList, Written, page_after
from forge.calls.visit import Visit
from forge.clients.browsing import Listing, Post
from forge.clients.failures import ForgeError, NotFoundError
from forge.clients.github.auth import App
from forge.clients.github.posts import Posts, Subject
from forge.clients.github.writes import Writes
from forge.clients.linear.issues import Issues
from forge.comments import GitHubComments, LinearComments
from forge.models import Intent, Level, Service

COMMENTS_TO_A_PAGE = 20
LONGEST_THREAD = 10_000


def list_comments(visit: Visit, query: CommentListQuery) -> CommentList:
    ref = visit.enter(query.ref, Level.READ, linear=not query.thread_id)
    if query.thread_id:
        subject = subjects.pull_request(visit, ref)
        found = _thread(visit, subject, query.thread_id, query.page, COMMENTS_TO_A_PAGE, or_review=True)
    elif ref.on_github:
        found = subjects.item(visit, ref, comment_page=(query.page, COMMENTS_TO_A_PAGE)).comments
    else:
        ref, found = Issues(visit.linear.api).comments(ref, query.page, COMMENTS_TO_A_PAGE)
        visit.arrive(ref.repo)
    results = [bodies.view(post, query.body_offset) for post in reversed(found.items)]
    return CommentList(results=results, next=page_after(query.page, found))


def comment(visit: Visit, new: NewComment) -> Written:
    ref = visit.enter(new.ref, Level.WRITE, linear=True)
    place: comments.Comments
    if ref.on_github:
        place = GitHubComments(visit.github.api, subjects.item(visit, ref).ref)
    else:
        place = LinearComments.locate(visit.linear, ref)
        visit.arrive(place.ref.repo)

    def send(intent: Intent) -> comments.Comment:
        body = bodies.compose(new.body, Service.of(ref.repo), visit.account, intent=intent.pk)
        return place.post(body) if isinstance(place, GitHubComments) else place.post(intent.pk, body)

    def find(intent: Intent) -> comments.Comment | None:
        if isinstance(place, GitHubComments):
            return next(iter(place.find(bodies.marker(intent.pk), earliest(intent))), None)
        return place.find(str(intent.pk))

    def finish(posted: comments.Comment) -> Written:
        return Written(ref=str(place.ref), url=posted.url, summary=f"Commented on {place.ref}.")

    return once(visit, place.ref.repo, send=send, find=find, finish=finish)


def submit_review(visit: Visit, new: NewReview) -> Written:
    ref, api = visit.enter(new.ref, Level.WRITE), visit.github.api
    if new.verdict == Verdict.APPROVE and not isinstance(api.identity, App):
        raise FailedPrecondition(
            "Compass reaches GitHub with a person's token, so an approval would pass for theirs. "
            "Use the verdict comment."
        )
    subject = subjects.pull_request(visit, ref)
    ref = subject.ref
    if new.verdict != Verdict.COMMENT and subject.post.own:
        raise FailedPrecondition(
            f"GitHub takes no verdict on {ref} from its author, and all agents share the identity that opened it. "
            "Use the verdict comment."
        )
    remarks = [
        remark.model_dump()
        | {"body": bodies.compose(remark.body, Service.GITHUB, visit.account, field=f"comments[{index}].body")}
        for index, remark in enumerate(new.comments)
    ]

    def send(intent: Intent) -> str:
        body = bodies.compose(new.body, Service.GITHUB, visit.account, intent=intent.pk)
        return Writes(api, ref.repo).submit_review(ref.number, event=new.verdict.upper(), body=body, comments=remarks)

    def find(intent: Intent) -> str | None:
        return bodies.address_of(intent.pk, Posts(api).reviews(ref))

    def finish(url: str) -> Written:
        subjects.refresh_after_write(visit, ref)
        return Written(ref=str(ref), url=url, summary=f"Reviewed {ref}: {new.verdict}.")

    return once(visit, ref.repo, send=send, find=find, finish=finish)


def reply_to_thread(visit: Visit, reply: ThreadReply) -> Written:
    subject = subjects.pull_request(visit, visit.enter(reply.ref, Level.WRITE))
    ref, writes = subject.ref, Writes(visit.github.api, subject.ref.repo)
    _thread(visit, subject, reply.thread_id, 1, 1)
    done = [f"Replied on {ref}."] if reply.body else []

    def send(intent: Intent) -> str:
        return writes.reply(
            reply.thread_id, bodies.compose(reply.body, Service.GITHUB, visit.account, intent=intent.pk)
        )

    def find(intent: Intent) -> str | None:
        return bodies.address_of(intent.pk, _thread(visit, subject, reply.thread_id, 1, LONGEST_THREAD).items)

    def finish(url: str) -> Written:
        if reply.resolve:
            try:
                writes.resolve(reply.thread_id)
            except ForgeError as error:
                raise visit.failure(error, after=" ".join([*done, "Resolving the thread failed."])) from None
            done.append("The thread is resolved.")
        subjects.refresh_after_write(visit, ref)
        return Written(ref=str(ref), url=url, summary=" ".join(done))

    return once(visit, ref.repo, send=send, find=find, finish=finish) if reply.body else finish(subject.post.url)


def _thread(
    visit: Visit, subject: Subject, thread_id: str, page: int, size: int, *, or_review: bool = False
) -> Listing[Post]:
    try:
        return Posts(visit.github.api).thread(subject, thread_id, page, size, or_review=or_review)
    except NotFoundError:
        detail = f"{subject.ref} has no thread {quoted(thread_id[:80])}. forge_get_pull_request lists its threads."
        raise NotFound(detail, "thread_id") from None
