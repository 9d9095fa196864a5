from functools import partial
from uuid import UUID

from django.urls import path

from compass.accounts.models import Account
from compass.accounts.services import require_user
from compass.accounts.viewsets import Door, endpoint
from compass.core.threads import Deferred
from mirroring import calls, selectors, services
from mirroring.schemas import MirrorOut, ModeChange, NewMirror, SettingOut, Settings


class MirrorViewSet(Door):
    @endpoint(status_code=201)
    def create(self, caller: Account, body: NewMirror) -> Deferred[MirrorOut]:
        """Copies an ask, a topic or some messages to an issue, and waits up to 20 s. It honours `Idempotency-Key`."""
        begin = partial(calls.start, caller, body, self.idempotency_key)

        async def finish() -> MirrorOut:
            mirror, _ = await calls.perform(caller, body.ref, begin)
            return mirror

        return Deferred(finish)

    @endpoint()
    def retrieve(self, caller: Account, mirror_id: UUID) -> MirrorOut:
        """For those who can read its channel."""
        return selectors.describe(selectors.access_mirror(caller, mirror_id))

    @endpoint()
    def retry(self, caller: Account, mirror_id: UUID) -> MirrorOut:
        """Tries a failed mirror again now."""
        return selectors.describe(services.retry(caller, selectors.access_mirror(caller, mirror_id)))


class SettingViewSet(Door):
    @endpoint()
    def list(self, caller: Account) -> Settings:
        """The mode of each subscribed repository and team."""
        require_user(caller)
        return selectors.settings(caller)

    @endpoint()
    def update(self, caller: Account, body: ModeChange) -> SettingOut:
        """For a tenant admin. Lowering a mode stops the mirrors that needed it."""
        services.set_mode(caller, body)
        return SettingOut(repo=body.repo, mode=body.mode)


urlpatterns = [
    path("mirrors", MirrorViewSet.as_view({"post": "create"})),
    path("mirrors/<uuid:mirror_id>", MirrorViewSet.as_view({"get": "retrieve"})),
    path("mirrors/<uuid:mirror_id>/retry", MirrorViewSet.as_view({"post": "retry"})),
    path("mirror-settings", SettingViewSet.as_view({"get": "list", "put": "update"})),
]
