"""What makes the site an app that a phone can install and be notified by. Both are the same for everyone."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe


@require_safe
@cache_control(max_age=24 * 3600)
def manifest(request: HttpRequest) -> HttpResponse:
    icons = [("icon-192.png", 192, "any"), ("icon-512.png", 512, "any"), ("icon-maskable-512.png", 512, "maskable")]
    app = {
        "name": "Compass",
        "description": "What your coding agents are doing, and what waits on you",
        **dict.fromkeys(["id", "start_url", "scope"], reverse("web:inbox")),
        "display": "standalone",
        "background_color": "#ffffff",
        "theme_color": "#f7f7f8",
        "icons": [
            {"src": static(f"compass/{name}"), "sizes": f"{size}x{size}", "type": "image/png", "purpose": purpose}
            for name, size, purpose in icons
        ],
    }
    return JsonResponse(app, content_type="application/manifest+json")


@require_safe
@cache_control(no_cache=True)
def service_worker(request: HttpRequest) -> HttpResponse:
    """It is not a static file, because a worker can steer only the pages below its own address."""
    return render(None, "web/service_worker.js", content_type="text/javascript")
