"""The actions of "Mirror to issue". None waits for the forge: the page follows the mirror's state live."""

from uuid import UUID

from django.http import HttpRequest

from compass.accounts.models import Account
from compass.web import pages
from mirroring import calls, selectors, services
from mirroring.schemas import ModeChange, NewMirror


@pages.action
def create(request: HttpRequest, user: Account) -> None:
    calls.start(user, NewMirror.parse(pages.fields(request, "ref", "ask_id", "channel", "topic")), None)


@pages.action
def retry(request: HttpRequest, user: Account, mirror_id: UUID) -> None:
    services.retry(user, selectors.access_mirror(user, mirror_id))


@pages.action
def set_mode(request: HttpRequest, user: Account) -> None:
    services.set_mode(user, ModeChange.parse(pages.fields(request, "repo", "mode")))
