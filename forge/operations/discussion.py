"""The tools for comments, reviews and review threads."""

from compass.core.errors import FailedPrecondition, NotFound, Unimplemented
from compass.core.fence import quoted
from forge.models import Intent, Level
from forge.operations import bodies, items
from forge.operations.call import ForgeCall
from forge.operations.inputs import CommentListQuery, NewComment, NewReview, ThreadReply, Verdict
from forge.operations.once import earliest, once
from forge.operations.outputs import CommentList, Written, page_after
from forge.providers.errors import ForgeError, NotFoundError
from forge.providers.types import Comment, Item, LineComment, Listing, Post

COMMENTS_TO_A_PAGE = 20
LONGEST_THREAD = 10_000


def list_comments(call: ForgeCall, query: CommentListQuery) -> CommentList:
    ref = call.authorize(query.ref, Level.READ, needs_code_host=bool(query.thread_id))
    if query.thread_id:
        pull_request = items.pull_request(call, ref)
        found = _thread(call, pull_request, query.thread_id, query.page, COMMENTS_TO_A_PAGE, or_review=True)
    else:
        found = call.tracker.list_comments(ref, query.page, COMMENTS_TO_A_PAGE, call.authorize_moved)
    results = [bodies.view(post, query.body_offset) for post in reversed(found.items)]
    return CommentList(results=results, next=page_after(query.page, found))


def comment(call: ForgeCall, new: NewComment) -> Written:
    ref = call.authorize(new.ref, Level.WRITE, needs_code_host=False)
    comments = call.tracker.comments_on(items.item(call, ref))

    def send(intent: Intent) -> Comment:
        body = bodies.compose(new.body, call.service, call.account, intent=intent.pk)
        return comments.post(bodies.key(intent.pk), body)

    def find(intent: Intent) -> Comment | None:
        return next(iter(comments.find(bodies.key(intent.pk), earliest(intent))), None)

    def finish(posted: Comment) -> Written:
        return Written(ref=str(comments.ref), url=posted.url, summary=f"Commented on {comments.ref}.")

    return once(call, comments.ref.repo, send=send, find=find, finish=finish)


def submit_review(call: ForgeCall, new: NewReview) -> Written:
    ref = call.authorize(new.ref, Level.WRITE)
    if new.verdict == Verdict.APPROVE and call.code_host.acts_as_a_person:
        raise FailedPrecondition(
            f"Compass reaches {call.service.label} with a person's token, so an approval would pass for theirs. "
            "Use the verdict comment."
        )
    pull_request = items.pull_request(call, ref)
    ref = pull_request.ref
    if new.verdict != Verdict.COMMENT and pull_request.post.own:
        raise FailedPrecondition(
            f"{call.service.label} takes no verdict on {ref} from its author, "
            "and all agents share the identity that opened it. Use the verdict comment."
        )
    remarks = [
        LineComment(
            remark.path,
            remark.line,
            bodies.compose(remark.body, call.service, call.account, field=f"comments[{index}].body"),
        )
        for index, remark in enumerate(new.comments)
    ]

    def send(intent: Intent) -> str:
        body = bodies.compose(new.body, call.service, call.account, intent=intent.pk)
        return call.code_host.submit_review(ref, verdict=new.verdict, body=body, comments=remarks)

    def find(intent: Intent) -> str | None:
        return bodies.address_of(intent.pk, call.code_host.list_reviews(ref))

    def finish(url: str) -> Written:
        items.refresh_after_write(call, ref)
        return Written(ref=str(ref), url=url, summary=f"Reviewed {ref}: {new.verdict}.")

    return once(call, ref.repo, send=send, find=find, finish=finish)


def reply_to_thread(call: ForgeCall, reply: ThreadReply) -> Written:
    pull_request = items.pull_request(call, call.authorize(reply.ref, Level.WRITE))
    ref = pull_request.ref
    _thread(call, pull_request, reply.thread_id, 1, 1)
    done = [f"Replied on {ref}."] if reply.body else []

    def send(intent: Intent) -> str:
        body = bodies.compose(reply.body, call.service, call.account, intent=intent.pk)
        return call.code_host.reply_to_thread(pull_request, reply.thread_id, body)

    def find(intent: Intent) -> str | None:
        return bodies.address_of(intent.pk, _thread(call, pull_request, reply.thread_id, 1, LONGEST_THREAD).items)

    def finish(url: str) -> Written:
        if reply.resolve:
            try:
                call.code_host.resolve_thread(pull_request, reply.thread_id)
                done.append("The thread is resolved.")
            except ForgeError as error:
                raise call.failure(error, after=" ".join([*done, "Resolving the thread failed."])) from None
            except Unimplemented as refusal:
                if not done:
                    raise
                done.append(refusal.detail)
        items.refresh_after_write(call, ref)
        return Written(ref=str(ref), url=url, summary=" ".join(done))

    return once(call, ref.repo, send=send, find=find, finish=finish) if reply.body else finish(pull_request.post.url)


def _thread(
    call: ForgeCall, pull_request: Item, thread_id: str, page: int, size: int, *, or_review: bool = False
) -> Listing[Post]:
    try:
        return call.code_host.list_thread_comments(pull_request, thread_id, page, size, or_review=or_review)
    except NotFoundError:
        detail = f"{pull_request.ref} has no thread {quoted(thread_id[:80])}. forge_get_pull_request lists its threads."
        raise NotFound(detail, "thread_id") from None
