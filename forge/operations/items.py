"""Asks the forge what a ref is and where it is now, and checks the grant there, before a tool shows or changes it."""

from collections.abc import Iterator
from contextlib import contextmanager

from compass.core.errors import InvalidArgument
from compass.refs import Ref
from forge import refreshes, selectors
from forge.models import Issue, Level, Row
from forge.observations import IssueObservation
from forge.operations.call import ForgeCall
from forge.providers.errors import ForgeError
from forge.providers.types import Item, RepositoryInfo
from forge.services import rows
from forge.sync.items import read_one


def repository(call: ForgeCall, repo: str) -> RepositoryInfo:
    found = call.tracker.get_repository(repo)
    call.authorize_moved(found.name, found.forge_id)
    return found


def item(call: ForgeCall, ref: Ref) -> Item:
    return call.tracker.get_item(ref, call.authorize_moved)


def issue(call: ForgeCall, ref: Ref) -> Item:
    if (found := item(call, ref)).is_pull_request:
        raise InvalidArgument(f"{ref} is a pull request. Use {call.tool.replace('issue', 'pull_request')}.", "ref")
    return found


def pull_request(call: ForgeCall, ref: Ref) -> Item:
    if not (found := item(call, ref)).is_pull_request:
        raise InvalidArgument(f"{ref} is an issue, not a pull request.", "ref")
    return found


def parent(call: ForgeCall, text: str) -> Item:
    """Returns the issue that is to gain a sub-issue. That changes it too, so it takes a write grant of its own."""
    ref = call.read_ref(text, "parent")
    about_parent = ForgeCall(account=call.account, tool=call.tool, arguments=call.arguments, target=str(ref))
    about_parent.authorize(str(ref), Level.WRITE, needs_code_host=False)
    if about_parent.service != call.service:
        raise InvalidArgument(f"parent should be an issue on {call.service.label}, and {ref} is not.", "parent")
    try:
        found = item(about_parent, ref)
    except ForgeError as error:
        raise about_parent.failure(error) from None
    if found.is_pull_request:
        raise InvalidArgument(f"parent should be an issue, and {ref} is a pull request.", "parent")
    return found


def stored(call: ForgeCall, found: Item) -> Row:
    """Stores the item, reading it in full first if need be, and returns its row."""
    if found.observation:
        return store_issue(call, found.observation)
    row = read_one(call.account.tenant_id, call.service, found.ref)
    call.authorize_moved(row.repo)
    return row


def store_issue(call: ForgeCall, seen: IssueObservation) -> Issue:
    with call.scope():
        return rows.store_issue(seen, service=call.service)


@contextmanager
def changing_state(call: ForgeCall, ref: Ref, state: object) -> Iterator[None]:
    """With a `state`, credits to the caller a closing or reopening that is seen meanwhile, even through a webhook."""
    with call.scope():
        if row := selectors.row_on(call.service, ref) if state else None:
            rows.set_changing_by(row, call.account.handle)
    try:
        yield
    finally:
        if row:
            with call.scope():
                rows.set_changing_by(row, "")


def refresh_after_write(call: ForgeCall, ref: Ref) -> None:
    """Reads the item again, or queues that if the forge fails, since the write itself has succeeded."""
    try:
        read_one(call.account.tenant_id, call.service, ref)
    except ForgeError:
        with call.scope():
            refreshes.request(call.service, ref.repo, [str(ref.number)])
