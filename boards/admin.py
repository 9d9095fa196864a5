from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from boards.models import ModelPrice
from boards.usage import services
from compass.core.admin import ServiceAdmin


@admin.register(ModelPrice)
class ModelPriceAdmin(ServiceAdmin[ModelPrice]):
    list_display = ["model", "input", "output", "cache_read", "cache_write"]
    fields = ["model", "input", "output", "cache_read", "cache_write", "cache_write_1h", "web_searches"]
    ordering = ["model"]

    def save_model(self, request: HttpRequest, obj: ModelPrice, form: Any, change: bool) -> None:
        services.save_price(obj)

    def delete_model(self, request: HttpRequest, obj: ModelPrice) -> None:
        services.delete_prices([obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ModelPrice]) -> None:
        services.delete_prices(list(queryset))
