from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.routers import SimpleRouter

from compass.accounts.openapi import errors
from compass.accounts.permissions import IsUser
from compass.core.responses import DeferredResponse
from forge.api import ForgeCallViewSet
from forge.operations.outputs import Written
from merge_queue.merging import merge_as_person
from merge_queue.schemas import Merge


class MergeViewSet(ForgeCallViewSet):
    permission_classes = [IsUser]

    @extend_schema(request=Merge, responses={200: Written, **errors(404, 409, 422)})
    @action(detail=False, methods=["post"])
    def merge(self, request: Request) -> DeferredResponse:
        """Merges a pull request as the calling user, or enqueues it where its base has a queue."""
        return self._perform(merge_as_person, Merge.parse(request.data))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("pull-requests", MergeViewSet, basename="merge")
urlpatterns = router.urls
