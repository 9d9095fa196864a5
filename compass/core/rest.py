"""The parser, renderer, content negotiation and exception handler that `REST_FRAMEWORK` names."""

from collections.abc import Iterable, Mapping
from typing import IO, Any, TypeVar, get_origin

from django.db import connection, transaction
from django.http import QueryDict
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request
from rest_framework.response import Response

from compass.core import errors, payloads
from compass.core.schemas import Input
from compass.core.serialization import to_json

Query = TypeVar("Query", bound=Input)


class JSONParser(parsers.JSONParser):
    """Refuses JSON that could not be stored or has two readings. A blank body is an empty object."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read()
        return payloads.read_json(body) if body.strip() else {}


class JSONRenderer(renderers.JSONRenderer):
    """Renders Pydantic models as well as plain data."""

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else to_json(data)


class ContentNegotiation(negotiation.DefaultContentNegotiation):
    """Ignores `Content-Type` and `Accept` where a view has only one format, so that a bare `curl -d` works."""

    def select_parser(self, request: Request, parsers: Iterable[parsers.BaseParser]) -> parsers.BaseParser | None:
        first, *others = parsers
        return super().select_parser(request, parsers) if others else first

    def select_renderer(
        self, request: Request, renderers: Iterable[renderers.BaseRenderer], format_suffix: str | None = None
    ) -> tuple[renderers.BaseRenderer, str]:
        first, *others = renderers
        return super().select_renderer(request, renderers, format_suffix) if others else (first, first.media_type)


def exception_handler(exception: Exception, context: Mapping[str, Any]) -> Response:
    """Rolls the request's transaction back, and answers with Compass's one shape of error."""
    if connection.in_atomic_block:
        transaction.set_rollback(True)
    error: errors.CompassError
    match exception:
        case exceptions.NotAuthenticated():
            error = errors.Unauthenticated("Your session has ended. Sign in again.")
        case exceptions.PermissionDenied():
            error = errors.PermissionDenied(str(exception.detail))
        case exceptions.MethodNotAllowed():
            error = errors.MethodNotAllowed(f"This route takes {', '.join(context['view'].allowed_methods)}.")
        case exceptions.APIException():
            error = errors.InvalidArgument(str(exception.detail))
        case _:
            error = errors.explain(exception)
    return Response(error.body().model_dump(), error.status, headers=error.headers())


def parse_query(schema: type[Query], query: QueryDict) -> Query:
    """Reads a query string as that schema. An empty value is the same as none, as a form sends it."""
    data: dict[str, Any] = {}
    for name, given in query.lists():
        payloads.check({name: given[0] if len(given) == 1 else given})
        values = [value for value in given if value.strip()]
        if name in schema.model_fields and get_origin(schema.model_fields[name].annotation) is list:
            data[name] = values
        elif len(set(values)) > 1:
            raise errors.InvalidArgument(f"{name[:80]} is given more than once. Keep one.", name[:80])
        else:
            data[name] = values[0] if values else None
    return schema.parse(data)


def prefers_minimal(request: Request) -> bool:
    """Whether it has `Prefer: return=minimal`, of RFC 7240, among any other preferences."""
    preferences = (each.partition(";")[0] for each in request.META.get("HTTP_PREFER", "").lower().split(","))
    return any("".join(each.replace('"', "").split()) == "return=minimal" for each in preferences)
