"""Adds Compass's header and marker to a body that is sent, and strips them from one that is read."""

from collections.abc import Iterable
from uuid import UUID

from compass.accounts.models import Account
from compass.core.errors import InvalidArgument
from forge import owner_header
from forge.operations.outputs import Excerpt, PostView
from forge.providers import registry
from forge.providers.types import LARGEST_BODY_BYTES, Post, PostKey

BODY_SHOWN = 2000
REMARK_SHOWN = 500
STACK_OPENS, STACK_CLOSES = "<!-- compass:stack -->", "<!-- /compass:stack -->"


def marker(intent_id: UUID) -> str:
    return f"<!-- compass:intent {intent_id} -->"


def key(intent_id: UUID) -> PostKey:
    return PostKey(intent_id, marker(intent_id))


def compose(
    text: str, service: str, agent: Account, *, intent: UUID | None = None, replacing: str = "", field: str = "body"
) -> str:
    """Joins the owner header, the text, the stack block of the body that it replaces, and the intent's marker."""
    hides_markers = registry.forges()[service].hides_html_comments
    stack = _around_stack(replacing)[1] if hides_markers else ""
    if stack:  # The text may be an edit of what the agent read, with a copy of the block in it.
        before, _, after = _around_stack(text)
        text = before + after
    stamped = owner_header.stamp(text, service, agent.handle, agent.owner.handle if agent.owner else None).rstrip()
    ending = marker(intent) if intent and hides_markers else ""
    body = "\n\n".join(filter(None, [stamped, stack, ending]))
    if (excess := len(body.encode()) - LARGEST_BODY_BYTES) > 0:
        raise InvalidArgument(
            f"{field} is {excess} bytes too long: the limit of {LARGEST_BODY_BYTES} includes what Compass adds.", field
        )
    return body


def address_of(intent_id: UUID, posts: Iterable[Post]) -> str | None:
    return next((post.url for post in posts if key(intent_id).marks(post)), None)


def excerpt(post: Post, offset: int = 0, length: int = BODY_SHOWN) -> Excerpt:
    body = post.body.replace("\r\n", "\n")
    claim = owner_header.writer(body) if post.own else None
    before, stack, after = _around_stack(body)
    text = "\n\n".join(
        filter(None, [owner_header.unstamped(before).rstrip(), stack, owner_header.unstamped(after).rstrip()])
    )
    return Excerpt(
        text=text[offset : offset + length],
        offset=offset,
        remaining=max(0, len(text) - offset - length),
        claimed_agent=claim.handle if claim and claim.owner else None,
        claimed_owner=claim.owner if claim else None,
    )


def view(post: Post, offset: int = 0, length: int = BODY_SHOWN) -> PostView:
    body = excerpt(post, offset, length)
    return PostView(id=post.id, url=post.url, author=post.author, created_at=post.created_at, body=body)


def _around_stack(body: str) -> tuple[str, str, str]:
    """Returns the text before the stack block, the block without any header inside it, and the text after."""
    before, _, rest = body.partition(STACK_OPENS)
    inside, closed, after = rest.partition(STACK_CLOSES)
    if not closed:
        return body, "", ""
    margin = "\n" * (len(inside) - len(inside.lstrip("\n")))
    return before, f"{STACK_OPENS}{margin}{owner_header.unstamped(inside)}{STACK_CLOSES}", after
