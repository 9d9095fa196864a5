"""The ways a call can fail. REST, MCP, pages and commands report them with the same code and words."""

import logging
from typing import ClassVar

from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http.multipartparser import MultiPartParserError
from pydantic import BaseModel

logger = logging.getLogger(__name__)


class Error(BaseModel):
    code: str
    detail: str
    field: str | None


class CompassError(Exception):
    """`detail` tells a person or a model how to fix the call. `field` is a path such as `tasks[0].title`."""

    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500

    def __init__(self, detail: str, field: str | None = None, *, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field
        self.retry_after = retry_after

    def body(self) -> Error:
        return Error(code=self.code, detail=self.detail, field=self.field)

    def headers(self) -> dict[str, str]:
        return {} if self.retry_after is None else {"Retry-After": str(self.retry_after)}


class InvalidArgument(CompassError):
    code, status = "invalid_argument", 400


class Unauthenticated(CompassError):
    code, status = "unauthenticated", 401

    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class PermissionDenied(CompassError):
    code, status = "permission_denied", 403


class NotFound(CompassError):
    """Also what the caller may not see, in the same words."""

    code, status = "not_found", 404


class MethodNotAllowed(CompassError):
    code, status = "method_not_allowed", 405


class Conflict(CompassError):
    code, status = "conflict", 409


class TooLarge(CompassError):
    code, status = "too_large", 413


class FailedPrecondition(CompassError):
    code, status = "failed_precondition", 422


class Unimplemented(CompassError):
    code, status = "unimplemented", 422


class ResourceExhausted(CompassError):
    code, status = "resource_exhausted", 429


class Unavailable(CompassError):
    code, status = "unavailable", 503


def explain(exception: Exception) -> CompassError:
    """What a caller is told about any exception. The unexpected ones are logged, and their text stays here."""
    if isinstance(exception, CompassError):
        return exception
    if isinstance(exception, SuspiciousOperation | MultiPartParserError):
        return InvalidArgument("The request is malformed, or has too many fields.")
    if isinstance(exception, OperationalError | InterfaceError):
        logger.warning("The database failed: %s", str(exception).partition("\n")[0])
        return Unavailable("Compass cannot reach its database. Try again shortly.")
    logger.error("Unexpected failure", exc_info=exception)
    return CompassError("Compass failed unexpectedly. The server's log has the cause.")
