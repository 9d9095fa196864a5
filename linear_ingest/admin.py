from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from compass.core.admin import ServiceAdmin
from linear_ingest import services
from linear_ingest.models import StatusRule
from linear_ingest.schemas import NewStatusRule


@admin.register(StatusRule)
class StatusRuleAdmin(ServiceAdmin[StatusRule]):
    list_display = ["status", "team", "issue_state"]
    ordering = ["status", "team"]

    def save_model(self, request: HttpRequest, obj: StatusRule, form: Any, change: bool) -> None:
        fields = {"team": obj.team, "status": obj.status, "issue_state": obj.issue_state}
        services.save_rule(obj, NewStatusRule.parse(fields))
