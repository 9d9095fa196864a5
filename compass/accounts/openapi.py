"""Describes an endpoint to drf-spectacular, from the same Pydantic schemas that it parses and returns."""

from collections.abc import Callable
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel

from compass.core.errors import Error
from compass.core.flat_schema import flat_schema

F = TypeVar("F", bound=Callable[..., Any])

_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", location="header", description="A repeat with the same key returns the first result."
)


class DoorSchema(AutoSchema):
    def _is_list_view(self, serializer: Any = None) -> bool:
        """An action named `list` keeps that word in its id, but its reply is a `Page` and never a bare array."""
        return serializer is None and super()._is_list_view()


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "compass.accounts.viewsets.TokenAuthentication"
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class SessionScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "compass.accounts.viewsets.SessionAuthentication"
    name = "session"
    priority = 1

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": "compass_session"}


def documented(
    action: F,
    body: type[BaseModel] | None,
    query: type[BaseModel] | None,
    result: type[BaseModel] | None,
    status: int,
    *,
    idempotent: bool,
) -> F:
    parameters = [_IDEMPOTENCY_KEY] if idempotent else []
    if query is not None:
        schema = flat_schema(query)
        parameters += [
            OpenApiParameter(
                name, field, required=name in schema.get("required", ()), description=field.pop("description", "")
            )
            for name, field in schema["properties"].items()
        ]
    responses: dict[Any, Any] = {status: result, "default": Error}
    return extend_schema(request=body, parameters=parameters, responses=responses)(action)
