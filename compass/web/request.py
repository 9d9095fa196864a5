from django.conf import settings
from django.http import HttpRequest

from compass.accounts.models import Account


class SignedInRequest(HttpRequest):
    """The type of the request in a view that has the `signed_in` decorator."""

    user: Account


def own_origin(request: HttpRequest) -> str:
    """Where a browser reaches Compass: the public address, or else the one that this request came to."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
