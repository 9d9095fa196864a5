"""Finds out from GitHub what a ref is and where it is now, before anything of it is shown or changed."""

from compass.core.errors import InvalidArgument
from compass.refs import Ref
from forge import hints
from forge.calls.visit import Visit
from forge.clients.failures import ForgeError, NotFoundError
from forge.clients.github import lists
from forge.clients.github.posts import Posts, Subject
from forge.github.refresh import read_one
from forge.models import Row, Service


def repository(visit: Visit, repo: str) -> lists.Home:
    home = lists.home(visit.github.api, repo)
    visit.arrive(home.full_name, str(home.id))
    return home


def item(visit: Visit, ref: Ref, *, comment_page: tuple[int, int] | None = None) -> Subject:
    posts = Posts(visit.github.api)
    try:
        subject = posts.subject(ref, comment_page=comment_page)
    except NotFoundError:
        if (moved_to := visit.github.trace(ref)) is None:
            raise
        visit.arrive(moved_to.repo)
        subject = posts.subject(moved_to, comment_page=comment_page)
        visit.arrive(subject.ref.repo)
    else:
        visit.arrive(subject.ref.repo, subject.repo_id)
    return subject


def issue(visit: Visit, ref: Ref) -> Subject:
    if (subject := item(visit, ref)).is_pull_request:
        raise InvalidArgument(f"{ref} is a pull request. Use {visit.tool.replace('issue', 'pull_request')}.", "ref")
    return subject


def pull_request(visit: Visit, ref: Ref) -> Subject:
    if not (subject := item(visit, ref)).is_pull_request:
        raise InvalidArgument(f"{ref} is an issue, not a pull request.", "ref")
    return subject


def stored(visit: Visit, subject: Subject) -> Row:
    """Reads it in full, and stores it."""
    row = read_one(visit.account.tenant_id, subject.ref)
    visit.arrive(row.repo)
    return row


def refresh_after_write(visit: Visit, ref: Ref) -> None:
    """The write stands whether or not its effect can be read back now."""
    try:
        read_one(visit.account.tenant_id, ref)
    except ForgeError:
        with visit.scope():
            hints.leave(Service.GITHUB, ref.repo, [str(ref.number)])
