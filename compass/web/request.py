from django.http import HttpRequest

from compass.accounts.models import Account


class SignedInRequest(HttpRequest):
    """The type of the request in a view that has the `signed_in` decorator."""

    user: Account
