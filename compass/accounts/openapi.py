"""Adds to the OpenAPI schema what every `TenantViewSet` shares: its query strings, errors and credentials."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import BaseModel

from compass.core.errors import Error
from compass.core.flat_schema import flat_schema

ERRORS = {
    400: "The request is malformed, or a field is invalid.",
    401: "The token or session is missing, unknown or revoked.",
    403: "The caller may not do this.",
    404: "Something that the request names does not exist, or the caller may not see it.",
    409: "The request conflicts with an earlier one.",
    413: "The body is too large.",
    422: "It cannot be done as things stand, or the forge does not support it.",
    429: "Too many calls. Wait for `Retry-After` seconds.",
    503: "The database or a forge does not answer. Try again.",
}
_ON_EVERY_ROUTE = (400, 401, 403, 413, 429, 503)

_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", location="header", description="A repeat with the same key returns the first result."
)


def errors(*statuses: int) -> dict[int, OpenApiResponse]:
    """For `extend_schema(responses=...)`: the errors that an action adds to those that `AutoSchema` infers."""
    return {status: OpenApiResponse(Error, ERRORS[status]) for status in statuses}


def query_parameters(query: type[BaseModel]) -> list[OpenApiParameter]:
    schema = flat_schema(query)
    required = schema.get("required", ())
    return [
        OpenApiParameter(name, field, required=name in required, description=field.pop("description", ""))
        for name, field in schema["properties"].items()
    ]


class AutoSchema(openapi.AutoSchema):
    """Lists each error by its status. A `default` response would make any status conform to the schema."""

    def get_override_parameters(self) -> list[Any]:
        query = getattr(self.view, "query_classes", {}).get(getattr(self.view, "action", None))
        return [*([_IDEMPOTENCY_KEY] if self._creates() else []), *(query_parameters(query) if query else [])]

    def get_operation(self, *arguments: Any, **named: Any) -> dict[str, Any] | None:
        if operation := super().get_operation(*arguments, **named):
            statuses = [*_ON_EVERY_ROUTE, *([404] if "{" in self.path else []), *([409] if self._creates() else [])]
            content = {"application/json": {"schema": self.resolve_serializer(Error, "response").ref}}  # type: ignore[arg-type]
            inferred = {str(status): {"content": content, "description": ERRORS[status]} for status in statuses}
            if self.method == "GET":
                inferred["304"] = {"description": "The reply is still the one whose `ETag` is in `If-None-Match`."}
            operation["responses"] = dict(sorted((inferred | operation["responses"]).items()))
        return operation

    def _is_list_view(self, serializer: Any = None) -> bool:
        """An action named `list` keeps that word in its id, but its reply is a `Page` and never a bare array."""
        return serializer is None and super()._is_list_view()

    def _creates(self) -> bool:
        """Every route that answers 201 honours `Idempotency-Key`."""
        responses = self.get_response_serializers()
        return isinstance(responses, dict) and 201 in responses


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "compass.accounts.authentication.TokenAuthentication"
    name = "token"
    priority = 1

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class SessionScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "compass.accounts.authentication.SessionAuthentication"
    name = "session"
    priority = 1

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": "compass_session"}
