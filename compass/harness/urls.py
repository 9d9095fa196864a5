from functools import cache

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from compass.agent import pyz

_built = cache(pyz.build)


@require_safe
def agent_command(request: HttpRequest) -> HttpResponse:
    """Needs no token: it holds no secret, and a container fetches it before it has one."""
    return HttpResponse(_built(), content_type="application/zip", headers={"Cache-Control": "no-cache"})


urlpatterns = [path("compass-agent.pyz", agent_command, name="agent_command")]
