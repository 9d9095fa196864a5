from functools import partial
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.openapi import errors
from compass.accounts.permissions import IsUser
from compass.accounts.viewsets import TenantViewSet
from compass.core.responses import DeferredResponse
from mirroring import calls, selectors, services
from mirroring.schemas import MirrorOut, ModeChange, NewMirror, SettingOut, Settings


class MirrorViewSet(TenantViewSet):
    lookup_field = "mirror_id"
    lookup_value_converter = "uuid"

    @extend_schema(request=NewMirror, responses={201: MirrorOut, **errors(404, 422)})
    def create(self, request: Request) -> DeferredResponse:
        """Copies an ask, a topic or some messages to an issue, and waits up to 20 s."""
        caller, new = self.caller, NewMirror.parse(request.data)
        begin = partial(calls.start, caller, new, self.idempotency_key)

        async def finish() -> MirrorOut:
            mirror, _ = await calls.perform(caller, new.ref, begin)
            return mirror

        return DeferredResponse(finish, 201)

    @extend_schema(responses=MirrorOut)
    def retrieve(self, request: Request, mirror_id: UUID) -> Response:
        """For those who can read its channel."""
        return Response(selectors.describe(selectors.access_mirror(self.caller, mirror_id)))

    @extend_schema(responses={200: MirrorOut})
    def destroy(self, request: Request, mirror_id: UUID) -> DeferredResponse:
        """Cancels it, frees its ask for another target, and waits up to 20 s for its comment to be deleted."""
        services.cancel(self.caller, selectors.access_mirror(self.caller, mirror_id))
        return DeferredResponse(partial(calls.wait_while_pending, self.caller, mirror_id), 200)

    @extend_schema(request=None, responses={200: MirrorOut, **errors(409, 422)})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, mirror_id: UUID) -> Response:
        """Tries a failed mirror again now."""
        mirror = selectors.access_mirror(self.caller, mirror_id)
        return Response(selectors.describe(services.retry(self.caller, mirror)))


class SettingViewSet(TenantViewSet):
    permission_classes = [IsUser]

    @extend_schema(operation_id="mirror_settings_list", responses=Settings)
    @action(detail=False, url_path="mirror-settings")
    def modes(self, request: Request) -> Response:
        """The mode of each subscribed repository and team."""
        return Response(selectors.settings(self.caller))

    @extend_schema(request=ModeChange, responses={200: SettingOut, **errors(404, 422)})
    @modes.mapping.put
    def set_mode(self, request: Request) -> Response:
        """For a tenant admin. Lowering a mode stops the mirrors that needed it."""
        change = ModeChange.parse(request.data)
        services.set_mode(self.caller, change)
        return Response(SettingOut(repo=change.repo, mode=change.mode))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("mirrors", MirrorViewSet, basename="mirror")
router.register("", SettingViewSet, basename="mirroring")
urlpatterns = router.urls
