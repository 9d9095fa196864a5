"""Which kind of caller a route takes. Which rows a caller may see is decided by the selectors."""

from typing import TYPE_CHECKING, cast

from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from compass.accounts.authentication import by_enrolment_key
from compass.accounts.models import Account
from compass.accounts.services import require_admin, require_agent, require_user

if TYPE_CHECKING:  # That module imports this one, as a setting names it.
    from rest_framework.views import APIView


class IsAccount(IsAuthenticated):
    """A user or an agent, but not an enrolment key. This is the default."""

    message = "An enrolment key can only create agents, by POST enrol. Use an agent's token."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return super().has_permission(request, view) and not by_enrolment_key(request)


class IsUser(IsAccount):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        if allowed := super().has_permission(request, view):
            require_user(cast("Account", request.user))
        return allowed


class IsTenantAdmin(IsUser):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        if allowed := super().has_permission(request, view):
            require_admin(cast("Account", request.user))
        return allowed


class IsAgent(IsAccount):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        if allowed := super().has_permission(request, view):
            require_agent(cast("Account", request.user))
        return allowed


class IsEnrolmentKey(IsAuthenticated):
    message = "This takes an enrolment key. With a user's token, POST agents."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return by_enrolment_key(request)
