"""Reads the text of new reviews and comments, and whether their authors can push."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from urllib.parse import quote

from pydantic import BaseModel

from compass.refs import Ref
from forge.observations import Remark, RemarkKind
from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.gitea import reviews
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import Authored, User


class _Permission(BaseModel):
    permission: str


def read(api: GiteaApi, ref: Ref, ids: Sequence[str]) -> list[Remark]:
    can_push = cache(partial(_can_push, api, ref.repo))
    return [
        Remark(
            id=post.post_id,
            kind=kind,
            author=post.author,
            body=post.body,
            own=post.post(api.own_id).own,
            is_bot=post.is_bot,
            can_push=bool(post.author) and not post.is_bot and can_push(post.author),
            path=post.path if isinstance(post, reviews.LineComment) else "",
            line=post.position or post.original_position if isinstance(post, reviews.LineComment) else None,
        )
        for kind, post in _posts(api, ref)
        if post.post_id in ids
    ]


def _posts(api: GiteaApi, ref: Ref) -> Iterator[tuple[RemarkKind, Authored]]:
    pull_path = f"/repos/{ref.repo}/pulls/{ref.number}"
    found = reviews.read(api, pull_path)
    yield from ((RemarkKind.REVIEW, review) for review in reviews.submitted(found))
    for opening, *replies in reviews.threads(api, pull_path, found):
        yield RemarkKind.THREAD, opening
        yield from ((RemarkKind.REPLY, reply) for reply in replies)
    comments = api.unpaged(Authored, f"/repos/{ref.repo}/issues/{ref.number}/comments")
    yield from ((RemarkKind.COMMENT, comment) for comment in comments)


def _can_push(api: GiteaApi, repo: str, login: str) -> bool:
    """Only a repository's administrator may ask for a permission. Anyone may list those who can be assigned."""
    try:
        found = api.get(f"/repos/{repo}/collaborators/{quote(login, safe='')}/permission").read(_Permission)
    except NotFoundError:
        return False
    except PermanentError:
        return any(user.login == login for user in api.unpaged(User, f"/repos/{repo}/assignees"))
    return found.permission in ("owner", "admin", "write")
