"""Gathers each app's routes: `api.py` under /api/v1/, and `urls.py` at the root."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from compass.core.apps import own_apps


def _routes(module: str) -> Iterator[URLPattern | URLResolver]:
    for app in own_apps():
        if (Path(app.path) / f"{module}.py").exists():
            yield from import_module(f"{app.name}.{module}").urlpatterns


_docs = SpectacularSwaggerSplitView.as_view(url_name="schema")

urlpatterns = [
    path("api/v1/", include(list(_routes("api")))),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", csp_update({"style-src": [SELF, UNSAFE_INLINE]})(_docs)),
    path("admin/", admin.site.urls),
    *_routes("urls"),
]

handler400 = "compass.web.failures.bad_request"
handler403 = "compass.web.failures.forbidden"
handler404 = "compass.web.failures.not_found"
handler500 = "compass.web.failures.server_error"
