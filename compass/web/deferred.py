"""For a page's view that calls a forge, which it may not do in the transaction that `signed_in` opens."""

from collections.abc import Callable
from typing import TypeVar, cast

from django.http import HttpResponse

from compass.core.responses import DeferredResponse
from compass.core.threads import run_in_network_pool, run_in_tenant
from compass.web.request import SignedInRequest

T = TypeVar("T")


def after_calling_out(
    request: SignedInRequest, work: Callable[[], T], respond: Callable[[T], HttpResponse]
) -> HttpResponse:
    """Runs `work` outside any transaction, and then `respond` in a new one. An error is answered in JSON."""

    async def finish() -> HttpResponse:
        result = await run_in_network_pool(work)
        return await run_in_tenant(request.user.tenant_id, lambda: respond(result))

    return cast("HttpResponse", DeferredResponse(finish))
