"""What a person does on a pull request with their own token. No tool calls this, and it refuses an agent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from compass.accounts.services import require_user
from compass.core.errors import Conflict, FailedPrecondition, InvalidArgument
from compass.core.fence import one_line
from compass.refs import Ref
from forge import identities
from forge.models import Intent, Level
from forge.operations import bodies, changes, items
from forge.operations.call import ForgeCall
from forge.operations.inputs import PersonalComment, PersonalReview, Side, Verdict
from forge.operations.once import once
from forge.operations.outputs import Written
from forge.owner_header import unstamped
from forge.providers.base import CodeHost
from forge.providers.code import Code, HeadMovedError
from forge.providers.errors import NotFoundError, PendingReviewError
from forge.providers.types import LARGEST_BODY_BYTES, LineComment
from forge.services import intents

LINE_COMPARED = 120
CHANGES_WANTED = "**Changes requested.**"
"""Opens the comment that stands in for a verdict, which no forge takes from a pull request's author."""

_DONE = {Verdict.APPROVE: "Approved", Verdict.REQUEST_CHANGES: "Asked for changes on", Verdict.COMMENT: "Commented on"}


@dataclass(frozen=True)
class Person:
    """The caller on the forge, with the pull request as they have just read it."""

    host: CodeHost
    login: str
    code: Code


@contextmanager
def as_the_caller(call: ForgeCall, text: str, action: str) -> Iterator[Person]:
    """A read grant is enough, since the forge decides what the person may do. `action` is for the audit row."""
    require_user(call.account)
    ref = call.authorize(text, Level.READ)
    forge, code = call.service.label, None
    with identities.acting_as(call.account, call.service) as (host, login):
        try:
            code = host.code_of(ref, call.authorize_moved)
            yield Person(host, login, code)
            call.detail = f"{action} as {login}: {call.detail}"
        except HeadMovedError:
            detail = f"{ref} was pushed to just now, so nothing was done. Look at what is new."
            raise Conflict(detail, "head_sha") from None
        except PendingReviewError:
            detail = f"You have begun a review of {ref} on {forge}. Submit or discard it there."
            raise FailedPrecondition(detail) from None
        except NotFoundError:
            detail = f"{forge} does not let {login} do this on {ref}. Check that your token covers the repository."
            raise FailedPrecondition(detail) from None
        finally:
            if code:  # After a refusal too: it may be for something that the stored row does not show yet.
                items.refresh_after_write(call, code.head.ref)


def review_as_person(call: ForgeCall, new: PersonalReview) -> Written:
    with as_the_caller(call, new.ref, f"{new.verdict} at {new.head_sha}") as person:
        head = person.code.head

        def send(intent: Intent) -> str:
            changes.require_head(head, new.head_sha)
            if head.own and new.verdict == Verdict.APPROVE:
                raise FailedPrecondition(
                    f"{head.ref} was opened as {person.login}, and {call.service.label} takes no approval from its "
                    "author. You can merge it without one, if the branch's rules allow that."
                )
            stands_in = head.own and new.verdict == Verdict.REQUEST_CHANGES
            placed, quoted = _place(person.code, new.comments)
            body = _join([CHANGES_WANTED * stands_in, unstamped(new.body), *quoted, bodies.marker(intent.pk)])
            verdict = Verdict.COMMENT if stands_in else new.verdict
            return person.host.submit_review(head.ref, verdict=verdict, body=body, comments=placed, commit=head.sha)

        def find(intent: Intent) -> str | None:
            return bodies.address_of(intent.pk, person.host.list_reviews(head.ref))

        def finish(url: str) -> Written:
            _forget_earlier(call, head.ref)
            return Written(ref=str(head.ref), url=url, summary=f"{_DONE[new.verdict]} {head.ref} as {person.login}.")

        return once(call, head.ref.repo, send=send, find=find, finish=finish)


def _forget_earlier(call: ForgeCall, ref: Ref) -> None:
    """Approving, objecting and approving again are three reviews, and the third is no retry of the first."""
    with call.scope():
        intents.forget_finished(call.account, str(ref))


def _place(code: Code, comments: Sequence[PersonalComment]) -> tuple[list[LineComment], list[str]]:
    """Returns the comments that can go on their lines, and the others as paragraphs that quote theirs."""
    files = {file.path: file for file in changes.read(code).files} if comments else {}
    placed, quoted = [], []
    for index, each in enumerate(comments):
        body = unstamped(each.body) or each.body  # With a pasted header, it would pass for an agent's.
        old, file = each.side == Side.OLD, files.get(each.path)
        lines = [line for hunk in file.hunks for line in hunk.lines] if file else []
        line = next((line for line in lines if (line.old if old else line.new) == each.line), None)
        if line and (each.text is None or _gist(line.text) == _gist(each.text)):
            # GitHub's left side has only the removed lines.
            placed.append(LineComment(each.path, line.new or each.line, body, removed=line.new is None))
        elif each.text is not None:
            quoted.append(f"    {one_line(each.path)}:{each.line}\n    {one_line(each.text)}\n\n{body}")
        elif file and not file.hunks:
            placed.append(LineComment(each.path, each.line, body, removed=old))
        else:
            field = f"comments[{index}].line"
            raise InvalidArgument(f"{field} names a line that is not in the diff of {one_line(each.path)}.", field)
    return placed, quoted


def _gist(line: str) -> str:
    """The page sends only the start of a line, and without its hidden characters."""
    return "".join(one_line(line).split())[:LINE_COMPARED]


def _join(paragraphs: list[str]) -> str:
    body = "\n\n".join(filter(None, paragraphs))
    if (excess := len(body.encode()) - LARGEST_BODY_BYTES) > 0:
        raise InvalidArgument(f"body is {excess} bytes too long, with what Compass adds to it.", "body")
    return body
