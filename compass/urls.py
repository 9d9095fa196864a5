"""Every address that Compass serves. An app's `api.py` has its REST routes, and its `urls.py` any others."""

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

_api = [
    path("", include("boards.api")),
    path("", include("boards.history.api")),
    path("", include("boards.report.api")),
    path("", include("boards.usage.api")),
    path("", include("boards.overlaps.api")),
    path("", include("compass.harness.api")),
    path("", include("compass.inbox.api")),
    path("", include("compass.approvals.api")),
    path("", include("asks.api")),
    path("", include("mirroring.api")),
    path("", include("forge.api")),
    path("", include("forge.setup.api")),
    path("", include("merge_queue.api")),
    path("", include("compass.comms.api")),
    path("", include("compass.accounts.api")),
]
_docs = csp_update({"style-src": [SELF, UNSAFE_INLINE]})(SpectacularSwaggerSplitView.as_view(url_name="schema"))

urlpatterns = [
    path("api/v1/", include((_api, "api"))),
    path("", include("compass.mcp.urls")),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", _docs, name="api_docs"),
    path("admin/", admin.site.urls),
    path("", include("compass.web.urls")),
    path("", include("compass.ops.urls")),
    path("", include("compass.harness.urls")),
    path("", include("linear_ingest.urls")),
    path("", include("forge.urls")),
]

handler400 = "compass.web.failures.bad_request"
handler403 = "compass.web.failures.forbidden"
handler404 = "compass.web.failures.not_found"
handler500 = "compass.web.failures.server_error"
