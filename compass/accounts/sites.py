"""The admin site. Each of its views runs in the admin's tenant, so the policies confine everything that it shows."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse


class TenantAdminSite(admin.AdminSite):
    site_header = site_title = "Compass admin"
    index_title = "Accounts and settings"

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        from compass.accounts.sessions import signed_in  # The site is made before models can be imported.

        guarded: Callable[..., HttpResponse] = super().admin_view(view, cacheable)

        def for_admins(request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
            if not self.has_permission(request):
                raise PermissionDenied
            return guarded(request, *arguments, **named)

        return signed_in(update_wrapper(for_admins, guarded))

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect_to_login(reverse("admin:index"))
