from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from compass.core.admin import ServiceAdmin
from forge.admin import HEALTH_FIELDS, health
from forge.models import Subscription
from merge_queue import services
from merge_queue.models import MergeQueue
from merge_queue.providers.registry import KINDS
from merge_queue.schemas import NewQueue


@admin.register(MergeQueue)
class MergeQueueAdmin(ServiceAdmin[MergeQueue]):
    list_display = ["subscription", "provider", "branch", health]
    list_select_related = ["subscription"]
    ordering = ["subscription__repo"]

    def get_readonly_fields(self, request: HttpRequest, obj: MergeQueue | None = None) -> list[str]:
        return ["subscription", *HEALTH_FIELDS] if obj else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **named: Any) -> Any:
        repositories = Subscription.objects.filter(service__in=[kind.code_host for kind in KINDS.values()]).order_by(
            "repo"
        )
        return super().formfield_for_foreignkey(db_field, request, queryset=repositories, **named)

    def save_model(self, request: HttpRequest, obj: MergeQueue, form: Any, change: bool) -> None:
        new = NewQueue.parse({"repo": obj.subscription.repo, "provider": obj.provider, "branch": obj.branch})
        obj.pk = services.set_queue(new).pk
