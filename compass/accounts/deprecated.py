"""`Door` and `@endpoint`, for programs that were written with them. Compass itself uses `TenantViewSet`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from compass.accounts import status
from compass.accounts.openapi import query_parameters
from compass.accounts.permissions import IsAccount
from compass.accounts.viewsets import TenantViewSet
from compass.core.errors import PermissionDenied
from compass.core.responses import DeferredResponse
from compass.core.rest import parse_query
from compass.core.schemas import Input
from compass.core.threads import Deferred


class Door(TenantViewSet):
    """Leaves the permission, the query string and presence to each `@endpoint`."""

    permission_classes = [IsAuthenticated]
    records_presence = False

    def get_query(self) -> None:
        return None


def endpoint(
    *, status_code: int = 200, creates: bool = False, enrolment_keys: bool = False, sign_of_life: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """Makes an action of `method(self, caller, [body], [query], **path)`, and documents it from its annotations."""

    def decorate(method: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        hints = inspect.get_annotations(method, eval_str=True)
        code = 201 if creates else 204 if hints["return"] is None else status_code

        @wraps(method)
        def action(door: Door, request: Request, **inputs: Any) -> HttpResponseBase:
            if door.by_enrolment_key and not enrolment_keys:
                raise PermissionDenied(IsAccount.message)
            query = parse_query(hints.get("query", Input), request.query_params)
            if "query" in hints:
                inputs["query"] = query
            if "body" in hints:
                inputs["body"] = hints["body"].parse(request.data)
            if sign_of_life and door.caller.is_agent:
                status.seen(door.caller)
            if creates and door.idempotency_key:
                return door.create_once(inputs.get("body"), lambda: method(door, door.caller, **inputs))
            result = method(door, door.caller, **inputs)
            return DeferredResponse(result.finish, code) if isinstance(result, Deferred) else Response(result, code)

        result = next(iter(get_args(hints["return"])), hints["return"])  # Unwraps a `Deferred`.
        parameters = query_parameters(hints.get("query", Input))
        return extend_schema(request=hints.get("body"), parameters=parameters, responses={code: result})(action)

    return decorate
