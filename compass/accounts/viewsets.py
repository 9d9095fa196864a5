"""The base of every REST viewset."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, get_args, get_origin

from django.db import transaction
from django.http import HttpRequest, HttpResponseBase, QueryDict
from rest_framework import authentication, exceptions, viewsets
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

from compass.accounts import idempotency, sessions, status, throttling, tokens
from compass.accounts.models import Account, Token
from compass.accounts.openapi import documented
from compass.core import payloads
from compass.core.errors import InvalidArgument, MethodNotAllowed, PermissionDenied, Unauthenticated, explain
from compass.core.responses import JsonReply
from compass.core.schemas import Input
from compass.core.tenancy import tenant_scope

MAX_IDEMPOTENCY_KEY = 255


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, Token] | None:
        if "HTTP_AUTHORIZATION" not in request.META:
            return None
        token = tokens.authenticate(tokens.key_from_header(request.META["HTTP_AUTHORIZATION"]))
        return token.account, token


class SessionAuthentication(authentication.SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        request.body  # noqa: B018  Keeps the body, which the check would consume in search of a form field.
        super().enforce_csrf(request._request)  # type: ignore[arg-type]


class AlwaysJson(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> tuple[Any, str]:
        return renderers[0], "application/json"


class Door(viewsets.ViewSet):
    """Authenticates and runs an `@endpoint` in one tenant transaction, which any error rolls back."""

    authentication_classes = [TokenAuthentication, SessionAuthentication]
    renderer_classes = [JSONRenderer]
    content_negotiation_class = AlwaysJson
    metadata_class = None

    def dispatch(self, request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponseBase:
        try:
            with tenant_scope(_claimed_tenant(request)):
                return super().dispatch(request, *arguments, **named)
        except Exception as exception:
            return JsonReply(explain(exception))

    def handle_exception(self, exc: Exception) -> Any:
        transaction.set_rollback(True)
        if isinstance(exc, exceptions.MethodNotAllowed):
            exc = MethodNotAllowed(f"This route takes {', '.join(map(str.upper, self.action_map))}.")
        elif isinstance(exc, exceptions.PermissionDenied):
            exc = PermissionDenied(str(exc.detail))
        return JsonReply(explain(exc))

    @property
    def by_enrolment_key(self) -> bool:
        return isinstance(self.request.auth, Token) and self.request.auth.kind == Token.Kind.ENROLMENT

    @property
    def idempotency_key(self) -> str | None:
        key = self.request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip()
        if len(key) > MAX_IDEMPOTENCY_KEY or not key.isprintable():
            raise InvalidArgument(
                f"Idempotency-Key has at most {MAX_IDEMPOTENCY_KEY} printable characters.", "Idempotency-Key"
            )
        return key or None


def endpoint(
    *, status_code: int = 200, creates: bool = False, enrolment_keys: bool = False, sign_of_life: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., JsonReply]]:
    """Makes an action of `method(self, caller, [body], [query], **path)`, and documents it from its annotations.

    `body` and `query` are `Input`s. It returns a Pydantic model, None, or a `Deferred` or `JsonData` of one.
    `creates` answers 201 and honours `Idempotency-Key`; an action that returns `Deferred` must see to that key itself.
    `sign_of_life` makes a call by an agent count towards its presence.
    """

    def decorate(method: Callable[..., Any]) -> Callable[..., JsonReply]:
        hints = inspect.get_annotations(method, eval_str=True)
        code = 201 if creates else 204 if hints["return"] is None else status_code

        @wraps(method)
        def action(door: Door, request: Request, **path: Any) -> JsonReply:
            caller = _caller(door, enrolment_keys)
            inputs = _inputs(request, hints, path)
            if sign_of_life and caller.is_agent:
                status.seen(caller)
            if creates and (key := door.idempotency_key):
                content = idempotency.fingerprint(
                    request.path,
                    door.by_enrolment_key,
                    inputs["body"].model_dump(mode="json") if "body" in hints else 0,
                )
                text, _ = idempotency.once(
                    caller, f"key {key}", content, lambda: method(door, caller, **inputs).model_dump_json()
                )
                return JsonReply(text, code)
            return JsonReply(method(door, caller, **inputs), code)

        result = next(iter(get_args(hints["return"])), hints["return"])  # Unwraps a `Deferred` or `JsonData`.
        return documented(action, hints.get("body"), hints.get("query"), result, code, idempotent=creates)

    return decorate


def read_query(schema: type[Input], query: QueryDict) -> dict[str, Any]:
    """A query string as the data of that schema. An empty value is the same as none, as a form sends it."""
    data: dict[str, Any] = {}
    for name, given in query.lists():
        payloads.check({name: given[0] if len(given) == 1 else given})
        values = [value for value in given if value.strip()]
        if name in schema.model_fields and get_origin(schema.model_fields[name].annotation) is list:
            data[name] = values
        elif len(set(values)) > 1:
            raise InvalidArgument(f"{name[:80]} is given more than once. Keep one.", name[:80])
        else:
            data[name] = values[0] if values else None
    return data


def _claimed_tenant(request: HttpRequest) -> int:
    if "HTTP_AUTHORIZATION" not in request.META and (tenant_id := sessions.tenant_of(request.session)) is not None:
        throttling.count_call(str(request.session.session_key))
        return tenant_id
    key = tokens.key_from_header(request.META.get("HTTP_AUTHORIZATION", ""))
    tenant_id = tokens.tenant_of(key)
    throttling.count_call(key)
    return tenant_id


def _caller(door: Door, enrolment_keys: bool) -> Account:
    if not door.request.user.is_authenticated:
        raise Unauthenticated("Your session has ended. Sign in again.")
    if door.by_enrolment_key and not enrolment_keys:
        raise PermissionDenied("An enrolment key can only create agents, by POST enrol. Use an agent's token.")
    return door.request.user


def _inputs(request: Request, hints: dict[str, Any], path: dict[str, Any]) -> dict[str, Any]:
    payloads.check(path)
    inputs = dict(path)
    query = hints.get("query", Input)
    if "query" in hints or request.query_params:
        parsed = query.parse(read_query(query, request.query_params))
        inputs |= {"query": parsed} if "query" in hints else {}
    if "body" in hints:
        inputs["body"] = hints["body"].parse(payloads.read_json(request.body) if request.body.strip() else {})
    return inputs
