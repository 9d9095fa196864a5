from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from boards.overlaps import files, selectors
from boards.overlaps.schemas import ChangedFiles, FilesTaken, OverlapPage, OverlapQuery
from compass.accounts.openapi import errors
from compass.accounts.permissions import IsAgent
from compass.accounts.viewsets import TenantViewSet


class OverlapViewSet(TenantViewSet):
    query_classes = {"list": OverlapQuery}
    records_presence = False  # `compass-agent status` asks too, and must not make an agent that has quit look online.

    @extend_schema(responses={200: OverlapPage, **errors(404)})
    def list(self, request: Request) -> Response:
        """The pairs of agents that have the same primary ref or have changed the same paths, the latest first."""
        return Response(selectors.page(self.caller, self.query))


class ChangedFilesViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False  # It may come after its conversation has ended.

    @extend_schema(request=ChangedFiles, responses=FilesTaken)
    @action(detail=False, methods=["put"], url_path="changed-files")
    def changed_files(self, request: Request) -> Response:
        """Replaces the paths that the calling agent's worktree of one repository has changed."""
        return Response(files.record(self.caller, ChangedFiles.parse(request.data)))

    @extend_schema(responses={204: None})
    @changed_files.mapping.delete
    def forget_changed_files(self, request: Request) -> Response:
        """Deletes all the paths that the calling agent has sent."""
        files.forget(self.caller)
        return Response(status=204)


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("overlaps", OverlapViewSet, basename="overlap")
router.register("me", ChangedFilesViewSet, basename="me")
urlpatterns = router.urls
