from django.urls import path

from compass.accounts import selectors, services, status, tokens
from compass.accounts.models import Account, Token
from compass.accounts.schemas import (
    Activity,
    AgentChange,
    AgentOut,
    AgentWithToken,
    Enrolment,
    EnrolmentKey,
    Me,
    NewAgent,
)
from compass.accounts.viewsets import Door, endpoint
from compass.core.errors import PermissionDenied


class MeViewSet(Door):
    @endpoint(enrolment_keys=True)
    def retrieve(self, caller: Account) -> Me:
        """Who the credential belongs to."""
        return selectors.me(caller, by_enrolment_key=self.by_enrolment_key)

    @endpoint()
    def set_activity(self, caller: Account, body: Activity) -> Me:
        """Sets the calling agent's "doing now" line."""
        services.require_agent(caller)
        status.set_activity(caller, body.activity)
        return selectors.me(caller)


class AgentViewSet(Door):
    @endpoint(creates=True)
    def create(self, caller: Account, body: NewAgent) -> AgentWithToken:
        """Creates an agent of the calling user."""
        agent = services.create_agent(caller, body)
        return _with_token(agent, tokens.issue(agent))

    @endpoint()
    def partial_update(self, caller: Account, handle: str, body: AgentChange) -> AgentOut:
        """Renames, moves, retires or brings back one of the calling user's agents."""
        services.require_user(caller)
        return selectors.describe_agent(services.change_agent(selectors.access_own_agent(caller, handle), body))

    @endpoint(creates=True)
    def rotate_token(self, caller: Account, handle: str) -> AgentWithToken:
        """Gives the agent a new token and revokes its others."""
        services.require_user(caller)
        agent = selectors.access_own_agent(caller, handle)
        return _with_token(agent, services.rotate_token(agent))


class EnrolmentViewSet(Door):
    @endpoint(creates=True)
    def create_key(self, caller: Account) -> EnrolmentKey:
        """Makes a key that can only create new agents for the calling user."""
        services.require_user(caller)
        return EnrolmentKey(token=tokens.issue(caller, Token.Kind.ENROLMENT))

    @endpoint(creates=True, enrolment_keys=True)
    def enrol(self, caller: Account, body: Enrolment) -> AgentWithToken:
        """Creates an agent for the enrolment key's user."""
        if not self.by_enrolment_key:
            raise PermissionDenied("This takes an enrolment key. With a user's token, POST agents.")
        agent = services.enrol(caller, body)
        return _with_token(agent, tokens.issue(agent))


def _with_token(agent: Account, token: str) -> AgentWithToken:
    return AgentWithToken(**dict(selectors.describe_agent(agent)), token=token)


urlpatterns = [
    path("me", MeViewSet.as_view({"get": "retrieve"})),
    path("me/activity", MeViewSet.as_view({"put": "set_activity"})),
    path("agents", AgentViewSet.as_view({"post": "create"})),
    path("agents/<str:handle>", AgentViewSet.as_view({"patch": "partial_update"})),
    path("agents/<str:handle>/token", AgentViewSet.as_view({"post": "rotate_token"})),
    path("enrolment-keys", EnrolmentViewSet.as_view({"post": "create_key"})),
    path("enrol", EnrolmentViewSet.as_view({"post": "enrol"})),
]
