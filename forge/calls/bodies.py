"""A body on its way to a forge, and on its way back."""

import re
from collections.abc import Iterable
from uuid import UUID

from compass.accounts.models import Account
from compass.core.errors import InvalidArgument
from forge.calls.outputs import Excerpt, PostView
from forge.clients.browsing import Post
from forge.comments import LARGEST_BODY_BYTES, header
from forge.models import Service

BODY_SHOWN = 2000
REMARK_SHOWN = 500
STACK_OPENS, STACK_CLOSES = "<!-- compass:stack -->", "<!-- /compass:stack -->"

_CLAIM = re.compile(
    r"(?:<!-- compass:owner v1 [^<>\n]*-->\s*)?"
    r"Posted through Compass by the agent `([a-z0-9-]{1,39})`, owned by `([a-z0-9-]{1,39})`"
)


def marker(intent_id: UUID) -> str:
    return f"<!-- compass:intent {intent_id} -->"


def compose(
    text: str, service: Service, agent: Account, *, intent: UUID | None = None, replacing: str = "", field: str = "body"
) -> str:
    """The owner header, the text, the stack block of the body that it replaces, and the intent's marker."""
    _, stack, _ = _around_stack(replacing)
    if stack:  # The text may be an edit of what the agent read, with a copy of the block in it.
        before, _, after = _around_stack(text)
        text = before + after
    stamped = header.stamp(text, service, agent.handle, agent.owner.handle if agent.owner else None).rstrip()
    ending = marker(intent) if intent and service == Service.GITHUB else ""
    body = "\n\n".join(filter(None, [stamped, stack, ending]))
    if (excess := len(body.encode()) - LARGEST_BODY_BYTES) > 0:
        raise InvalidArgument(
            f"{field} is {excess} bytes too long: the limit of {LARGEST_BODY_BYTES} includes what Compass adds.", field
        )
    return body


def bears(post: Post, intent_id: UUID) -> bool:
    """Someone who quotes a post copies its marker, so the author counts too."""
    return post.own and marker(intent_id) in post.body


def address_of(intent_id: UUID, posts: Iterable[Post]) -> str | None:
    return next((post.url for post in posts if bears(post, intent_id)), None)


def excerpt(post: Post, offset: int = 0, length: int = BODY_SHOWN) -> Excerpt:
    body = post.body.replace("\r\n", "\n")
    claim = _CLAIM.match(body) if post.own else None
    before, stack, after = _around_stack(body)
    text = "\n\n".join(filter(None, [header.unstamped(before).rstrip(), stack, header.unstamped(after).rstrip()]))
    return Excerpt(
        text=text[offset : offset + length],
        offset=offset,
        remaining=max(0, len(text) - offset - length),
        claimed_agent=claim[1] if claim else None,
        claimed_owner=claim[2] if claim else None,
    )


def view(post: Post, offset: int = 0, length: int = BODY_SHOWN) -> PostView:
    body = excerpt(post, offset, length)
    return PostView(id=post.id, url=post.url, author=post.author, created_at=post.created_at, body=body)


def _around_stack(body: str) -> tuple[str, str, str]:
    """What comes before the stack block, the block, and what follows. No header survives by hiding in the block."""
    before, _, rest = body.partition(STACK_OPENS)
    inside, closed, after = rest.partition(STACK_CLOSES)
    if not closed:
        return body, "", ""
    margin = "\n" * (len(inside) - len(inside.lstrip("\n")))
    return before, f"{STACK_OPENS}{margin}{header.unstamped(inside)}{STACK_CLOSES}", after
