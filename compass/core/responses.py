"""JSON replies, including those that are finished after their view has returned."""

from typing import Any

from django.http import HttpResponse
from pydantic import BaseModel

from compass.core.errors import CompassError, Unauthenticated, explain
from compass.core.serialization import JsonData
from compass.core.threads import Deferred

Result = BaseModel | JsonData[Any] | CompassError | str | None


class JsonReply(HttpResponse):
    """Holds a result, an error, or a `Deferred` that `compass.core.handler` settles before sending."""

    def __init__(self, result: Result | Deferred[Any], status: int = 200) -> None:
        super().__init__(status=status, content_type="application/json")
        self.later = result if isinstance(result, Deferred) else None
        if not isinstance(result, Deferred):
            self._hold(result)

    async def settle(self) -> None:
        if self.later is not None:
            try:
                self._hold(await self.later.finish())
            except Exception as exception:
                self._hold(explain(exception))

    def _hold(self, result: Result) -> None:
        if isinstance(result, CompassError):
            self.status_code = result.status
            if isinstance(result, Unauthenticated):
                self["WWW-Authenticate"] = "Bearer"
            if result.retry_after is not None:
                self["Retry-After"] = result.retry_after
            result = result.body()
        if isinstance(result, BaseModel):
            result = result.model_dump_json()
        self.content = result.json() if isinstance(result, JsonData) else result or ""
        self["Content-Length"] = len(self.content)
