"""The base of every REST viewset."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, cast

from django.http import HttpRequest, HttpResponseBase
from orjson import Fragment
from pydantic import BaseModel
from rest_framework import exceptions, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from compass.accounts import idempotency, status
from compass.accounts.authentication import by_enrolment_key, claimed_tenant
from compass.accounts.models import Account
from compass.core import payloads
from compass.core.errors import InvalidArgument, explain
from compass.core.responses import JsonReply
from compass.core.rest import parse_query
from compass.core.schemas import Input
from compass.core.tenancy import tenant_scope

MAX_IDEMPOTENCY_KEY = 255


class TenantViewSet(viewsets.ViewSet):
    """Runs each request in one transaction of the caller's tenant, which any error rolls back."""

    http_method_names = ["get", "post", "put", "patch", "delete", "head"]

    query_classes: Mapping[str, type[Input]] = {}
    """The schema of each action's query string, which is parsed into `self.query`. Other actions take none."""
    records_presence = True
    """Whether a call shows that the calling agent is online."""

    query: Any

    def dispatch(self, request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponseBase:
        try:
            with ExitStack() as self._transaction:
                return super().dispatch(request, *arguments, **named)
        except Exception as exception:  # The commit failed.
            return JsonReply(explain(exception))

    def initial(self, request: Request, *arguments: Any, **named: Any) -> None:
        """DRF's checks, with the rate limit first so that a refused call costs the database nothing."""
        self.format_kwarg = None
        self.check_throttles(request)
        self._transaction.enter_context(tenant_scope(claimed_tenant(request)))
        self.perform_authentication(request)
        if not self.action:
            raise exceptions.MethodNotAllowed(str(request.method))
        self.check_permissions(request)
        payloads.check(named)
        self.query = self.get_query()
        if self.records_presence and self.caller.is_agent:
            status.seen(self.caller)

    def get_query(self) -> Input | None:
        if self.action not in self.query_classes and not self.request.META["QUERY_STRING"]:
            return None
        return parse_query(self.query_classes.get(self.action, Input), self.request.query_params)

    @property
    def caller(self) -> Account:
        return cast("Account", self.request.user)

    @property
    def by_enrolment_key(self) -> bool:
        return by_enrolment_key(self.request)

    @property
    def idempotency_key(self) -> str | None:
        key = self.request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip()
        if len(key) > MAX_IDEMPOTENCY_KEY or not key.isprintable():
            raise InvalidArgument(
                f"Idempotency-Key has at most {MAX_IDEMPOTENCY_KEY} printable characters.", "Idempotency-Key"
            )
        return key or None

    def create_once(self, body: Input | None, create: Callable[[], BaseModel]) -> Response:
        """Answers 201 with what `create` returns, or returned for an earlier call with the same `Idempotency-Key`."""
        if not (key := self.idempotency_key):
            return Response(create(), 201)
        given = 0 if body is None else body.model_dump(mode="json")
        fingerprint = idempotency.fingerprint(self.request.path, self.by_enrolment_key, given)
        result, _ = idempotency.once(self.caller, f"key {key}", fingerprint, lambda: create().model_dump_json())
        return Response(Fragment(result), 201)
