"""JSON responses for plain Django views, and responses that are finished after their view has returned."""

from collections.abc import AsyncIterator, Awaitable, Callable

from django.http import HttpResponse, StreamingHttpResponse

from compass.core.errors import CompassError, explain
from compass.core.serialization import to_json


class JsonReply(HttpResponse):
    """A result or an error, as JSON."""

    def __init__(self, result: object, status: int = 200) -> None:
        super().__init__(status=status, content_type="application/json")
        if isinstance(result, CompassError):
            self.status_code = result.status
            for name, value in result.headers().items():
                self[name] = value
            result = result.body()
        self.content = result if isinstance(result, str) else to_json(result)
        self["Content-Length"] = len(self.content)


class DeferredResponse(StreamingHttpResponse):
    """For a view that must wait or call a forge, and may hold no thread or transaction meanwhile.

    `finish` runs on the event loop after the view's transaction commits, and returns a result or a whole response.
    `compass.core.handler` sends nothing until then, so an error still gets its own status. Middleware runs earlier,
    and sees a streaming response with the status of a success.
    """

    def __init__(self, finish: Callable[[], Awaitable[object]], status: int = 200) -> None:
        super().__init__(self._finished(finish), status=status, content_type="application/json")

    async def _finished(self, finish: Callable[[], Awaitable[object]]) -> AsyncIterator[bytes]:
        try:
            result = await finish()
        except Exception as exception:
            result = explain(exception)
        response = result if isinstance(result, HttpResponse) else JsonReply(result, self.status_code)
        self.status_code = response.status_code
        for name, value in response.items():
            self[name] = value
        yield response.content
