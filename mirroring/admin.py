from typing import Any, cast

from django.contrib import admin
from django.http import HttpRequest

from compass.accounts.models import Account
from compass.core.admin import ServiceAdmin
from mirroring import services
from mirroring.models import MirrorSetting, Mode
from mirroring.schemas import ModeChange


@admin.register(MirrorSetting)
class MirrorSettingAdmin(ServiceAdmin[MirrorSetting]):
    list_display = ["subscription", "mode"]
    list_select_related = ["subscription"]
    ordering = ["subscription__repo"]
    fields = ["subscription", "mode"]
    actions = None

    def get_readonly_fields(self, request: HttpRequest, obj: MirrorSetting | None = None) -> list[str]:
        return ["subscription"] if obj else []

    def save_model(self, request: HttpRequest, obj: MirrorSetting, form: Any, change: bool) -> None:
        obj.pk = _set_mode(request, obj, Mode(obj.mode)).pk

    def delete_model(self, request: HttpRequest, obj: MirrorSetting) -> None:
        _set_mode(request, obj, Mode.OFF).delete()


def _set_mode(request: HttpRequest, setting: MirrorSetting, mode: Mode) -> MirrorSetting:
    return services.set_mode(cast(Account, request.user), ModeChange(repo=setting.subscription.repo, mode=mode))
