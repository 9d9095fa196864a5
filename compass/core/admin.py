"""Lets the admin write through services, so that their rules hold there too."""

from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.db import models
from django.http import HttpRequest, HttpResponse

from compass.core.errors import CompassError

M = TypeVar("M", bound=models.Model)


class ServiceAdmin(admin.ModelAdmin[M]):
    """`save_model` calls a service. Where that refuses, the form comes back as typed, with the reason."""

    def changeform_view(self, request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *arguments, **named)
        except CompassError as refusal:  # The view's own savepoint has been rolled back.
            request.refusal = refusal  # type: ignore[attr-defined]
            return super().changeform_view(request, *arguments, **named)

    def get_form(self, request: HttpRequest, obj: M | None = None, change: bool = False, **options: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **options)
        refusal: CompassError | None = getattr(request, "refusal", None)
        if refusal is None:
            return form

        def clean(self: "forms.ModelForm[M]") -> None:
            self.add_error(refusal.field if refusal.field in self.fields else None, refusal.detail)

        return type(form.__name__, (form,), {"clean": clean})
