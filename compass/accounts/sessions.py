"""Signed-in people. The session names its tenant, because the account can be read only inside that scope."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib import auth
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.hashers import check_password
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse
from django.utils import timezone

from compass.accounts.models import ACCOUNT_COLUMNS, Account, account_from
from compass.core import prepared
from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope

View = Callable[..., HttpResponse]

_TENANT = "tenant"


class SessionStore(db.SessionStore):
    """Django's store, with a prepared statement for the read that every page makes."""

    def __init__(self, session_key: str | None = None) -> None:
        """A damaged cookie, which may hold what PostgreSQL refuses, is the same as none."""
        super().__init__(session_key if session_key and session_key.isalnum() else None)

    def load(self) -> dict[str, Any]:
        for (data,) in _session_data(key=self.session_key, now=timezone.now()):
            return self.decode(data)
        return super().load()


@prepared.Query
def _session_data() -> QuerySet[Session, Any]:
    found = Session.objects.filter(pk=prepared.Parameter("key"), expire_date__gt=prepared.Parameter("now"))
    return found.values_list("session_data")


class AccountBackend(BaseBackend):
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> Account | None:
        """`username` is `tenant/handle`."""
        slug, _, handle = credentials["username"].partition("/")
        user = None
        if tenant := Tenant.objects.filter(slug=slug).first():
            with tenant_scope(tenant.pk):
                user = Account.objects.filter(handle=handle, owner=None, retired_at=None).first()
        # Takes as long for a name that does not exist.
        return user if check_password(credentials["password"], user.password if user else "") else None

    def get_user(self, user_id: Any) -> Account | None:
        return next(map(account_from, _active_user(user=user_id)), None)


@prepared.Query
def _active_user() -> QuerySet[Account, Any]:
    users = Account.objects.filter(pk=prepared.Parameter("user"), owner=None, retired_at=None)
    return users.values_list(*ACCOUNT_COLUMNS)


def sign_in(request: HttpRequest, user: Account) -> None:
    auth.login(request, user, backend=f"{__name__}.{AccountBackend.__name__}")
    request.session[_TENANT] = user.tenant_id
    request.session.set_expiry(None)  # An attempt at single sign-on may have shortened it.


def end_all(user: Account) -> None:
    """Deletes the user's sessions. Django's table has no column for the user, so each row is decoded."""
    unexpired = Session.objects.filter(expire_date__gt=timezone.now())
    keys = [each.pk for each in unexpired.iterator() if each.get_decoded().get(auth.SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=keys).delete()


def tenant_of(session: SessionBase) -> int | None:
    return cast("int | None", session.get(_TENANT))


def signed_in(view: View) -> View:
    """Runs a view, and the rendering of its template, in one transaction of the signed-in user's tenant."""

    @wraps(view)
    def scoped(request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
        if (tenant_id := tenant_of(request.session)) is not None:
            with tenant_scope(tenant_id):
                request.user = auth.get_user(request)  # Not the lazy one, which would slow every loop over a fleet.
                if request.user.is_authenticated:
                    response = view(request, *arguments, **named)
                    return response.render() if isinstance(response, SimpleTemplateResponse) else response
        return redirect_to_login(request.get_full_path())

    return scoped
