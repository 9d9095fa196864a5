from collections.abc import Callable
from typing import cast

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts import invitations, owners, people, selectors, services, status, teammates, tokens
from compass.accounts.models import Account, Token
from compass.accounts.openapi import errors
from compass.accounts.permissions import IsAgent, IsEnrolmentKey, IsTenantAdmin, IsUser
from compass.accounts.schemas import (
    Activity,
    AgentOut,
    AgentPatch,
    AgentWithToken,
    Enrolment,
    EnrolmentKey,
    InvitedUser,
    Me,
    NewAgent,
    NewTeammates,
    NewUser,
    Teammates,
    UserOut,
    UserPage,
    UserPatch,
    UserQuery,
)
from compass.accounts.viewsets import TenantViewSet


class MeViewSet(TenantViewSet):
    @extend_schema(responses=Me)
    @action(detail=False, permission_classes=[IsAuthenticated])
    def me(self, request: Request) -> Response:
        """Who the credential belongs to."""
        return Response(selectors.me(self.caller, by_enrolment_key=self.by_enrolment_key))

    @extend_schema(request=Activity, responses=Me)
    @action(detail=False, methods=["put"], url_path="me/activity", permission_classes=[IsAgent])
    def activity(self, request: Request) -> Response:
        """Sets the calling agent's "doing now" line."""
        status.set_activity(self.caller, Activity.parse(request.data).activity)
        return Response(selectors.me(self.caller))

    @extend_schema(responses=Teammates)
    @action(detail=False, url_path="me/teammates", permission_classes=[IsUser])
    def teammates(self, request: Request) -> Response:
        """With whom the calling user shares their agents, and who shares theirs with them."""
        return Response(teammates.describe(self.caller))

    @extend_schema(request=NewTeammates, responses={200: Teammates, **errors(404)})
    @teammates.mapping.put
    def set_teammates(self, request: Request) -> Response:
        """Shares all the calling user's agents, future ones too, with exactly these users."""
        teammates.replace(self.caller, NewTeammates.parse(request.data).users)
        return Response(teammates.describe(self.caller))


class UserViewSet(TenantViewSet):
    permission_classes = [IsTenantAdmin]
    lookup_field = "handle"
    query_classes = {"list": UserQuery}

    @extend_schema(responses=UserPage)
    def list(self, request: Request) -> Response:
        """The tenant's users by handle, the invited and the deactivated too."""
        return Response(people.page(self.caller, self.query))

    @extend_schema(request=NewUser, responses={201: InvitedUser})
    def create(self, request: Request) -> Response:
        """Creates a user, and the one-time link by which they join."""
        new = NewUser.parse(request.data)
        return self.create_once(new, lambda: people.invite(self.caller, new))

    @extend_schema(request=UserPatch, responses={200: UserOut, **errors(422)})
    def partial_update(self, request: Request, handle: str) -> Response:
        """Renames a user, makes them an admin or a member, or deactivates or reactivates them."""
        return Response(people.change(self.caller, handle, UserPatch.parse(request.data)))

    @extend_schema(request=None, responses={201: InvitedUser, **errors(422)})
    @action(detail=True, methods=["post"])
    def invitation(self, request: Request, handle: str) -> Response:
        """Makes a new link for a user who has not joined, and ends the one before."""
        return self.create_once(None, lambda: people.invite_again(self.caller, people.access(self.caller, handle)))

    @extend_schema(responses={204: None, **errors(422)})
    @invitation.mapping.delete
    def withdraw_invitation(self, request: Request, handle: str) -> Response:
        """Ends the link of a user who has not joined."""
        invitations.withdraw(self.caller, people.access(self.caller, handle))
        return Response(status=204)


class AgentViewSet(TenantViewSet):
    permission_classes = [IsUser]
    lookup_field = "handle"

    @extend_schema(request=NewAgent, responses={201: AgentWithToken, **errors(404, 422)})
    def create(self, request: Request) -> Response:
        """Creates an agent of the calling user."""
        new = NewAgent.parse(request.data)
        return self.create_once(new, lambda: _with_token(services.create_agent(self.caller, new)))

    @extend_schema(request=AgentPatch, responses={200: AgentOut, **errors(409, 422)})
    def partial_update(self, request: Request, handle: str) -> Response:
        """Renames, moves, retires or brings back one of the calling user's agents, or gives an agent a new owner."""
        change = AgentPatch.parse(request.data)
        if change.owner:
            agent = selectors.access_agent_to_give(self.caller, handle)
            owners.change_owner(self.caller, agent, change.owner)
        else:
            agent = selectors.access_own_agent(self.caller, handle)
        return Response(selectors.describe_agent(services.change_agent(agent, change)))

    @extend_schema(request=None, responses={201: AgentWithToken, **errors(422)})
    @action(detail=True, methods=["post"])
    def token(self, request: Request, handle: str) -> Response:
        """Gives the agent a new token and revokes its others."""
        return self.create_once(
            None, lambda: _with_token(selectors.access_own_agent(self.caller, handle), services.rotate_token)
        )


class EnrolmentViewSet(TenantViewSet):
    @extend_schema(request=None, responses={201: EnrolmentKey})
    @action(detail=False, methods=["post"], url_path="enrolment-keys", permission_classes=[IsUser])
    def keys(self, request: Request) -> Response:
        """Makes a key that can only create new agents for the calling user."""
        return self.create_once(None, lambda: EnrolmentKey(token=tokens.issue(self.caller, Token.Kind.ENROLMENT)))

    @extend_schema(request=Enrolment, responses={201: AgentWithToken, **errors(404, 422)})
    @action(detail=False, methods=["post"], permission_classes=[IsEnrolmentKey])
    def enrol(self, request: Request) -> Response:
        """Creates an agent for the enrolment key's user."""
        enrolment, key = Enrolment.parse(request.data), cast("Token", request.auth)
        return self.create_once(enrolment, lambda: _with_token(services.enrol(self.caller, enrolment, key)))


def _with_token(agent: Account, issue: Callable[[Account], str] = tokens.issue) -> AgentWithToken:
    return AgentWithToken(token=issue(agent), **dict(selectors.describe_agent(agent)))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("", MeViewSet, basename="account")
router.register("users", UserViewSet, basename="user")
router.register("agents", AgentViewSet, basename="agent")
router.register("", EnrolmentViewSet, basename="enrolment")
urlpatterns = router.urls
