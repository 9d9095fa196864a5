"""Linear's HTTP endpoints."""

import base64
import secrets
from datetime import datetime, timedelta
from urllib.parse import parse_qsl

from tests.fakes.budget import Budget
from tests.fakes.clock import now
from tests.fakes.graph.executor import Node, execute
from tests.fakes.graph.operation import Operation, QueryError
from tests.fakes.linear import limits, mutations, nodes
from tests.fakes.linear.errors import error, error_reply, invalid_input
from tests.fakes.linear.world import DEFAULT_WORKFLOW, Issue, Label, Team, User, new_id
from tests.fakes.routing import Routes
from tests.fakes.server import FakeServer, change
from tests.fakes.wire import RefusalError, Reply, Request, json_reply

TOKEN_LIFE = timedelta(days=30)

routes = Routes()


class FakeLinear(FakeServer):
    def __init__(self) -> None:
        super().__init__()
        self.api_key = f"lin_api_{secrets.token_hex(20)}"
        self.client_id, self.client_secret = secrets.token_hex(16), secrets.token_hex(16)
        self.access_token: str | None = None
        self.access_token_expires_at: datetime = now()
        self.organization_id, self.organization_name, self.url_key = new_id(), "Acme", "acme"
        self.user_id, self.app_user_id, self.webhook_id = new_id(), new_id(), new_id()
        self.budget = Budget(limits.HOURLY_REQUESTS)
        self.teams: list[Team] = []
        self.issues: list[Issue] = []
        self.labels: list[Label] = []
        self.users: list[User] = []
        self.taken_comment_ids: set[str] = set()
        """The id of a deleted comment stays taken."""
        self.caller = ""

    @property
    def graphql_url(self) -> str:
        return f"{self.url}/graphql"

    @change
    def add_team(self, key: str, name: str | None = None) -> Team:
        team = Team(self, key, name or f"Team {key}")
        for state_name, state_type in DEFAULT_WORKFLOW.items():
            team.add_state(state_name, state_type)
        self.teams.append(team)
        return team

    def revoke_token(self) -> None:
        self.access_token = None

    def root(self, kind: str, caller: str) -> Node:
        """`caller` is a user's id."""
        self.caller = caller
        return nodes.query(self, as_app=caller == self.app_user_id) if kind == "query" else mutations.root(self)

    def handle(self, request: Request) -> Reply:
        handler, _ = routes.find(request.method, request.path)
        return handler(self, request)


@routes.add("POST", "/oauth/token")
def mint_token(linear: FakeLinear, request: Request) -> Reply:
    form = dict(parse_qsl(request.body.decode()))
    client = f"{linear.client_id}:{linear.client_secret}"
    in_form = f"{form.get('client_id')}:{form.get('client_secret')}" == client
    in_header = request.headers["Authorization"] == f"Basic {base64.b64encode(client.encode()).decode()}"
    if form.get("grant_type") != "client_credentials":
        return json_reply({"error": "unsupported_grant_type", "error_description": "Unknown grant type"}, 400)
    if not (in_form or in_header):
        return json_reply({"error": "invalid_client", "error_description": "The client is invalid"}, 400)
    if not form.get("scope"):
        return json_reply({"error": "invalid_scope", "error_description": "A scope is required"}, 400)
    linear.access_token = f"lin_oauth_{secrets.token_hex(32)}"
    linear.access_token_expires_at = now() + TOKEN_LIFE
    return json_reply(
        {
            "access_token": linear.access_token,
            "token_type": "Bearer",
            "expires_in": int(TOKEN_LIFE.total_seconds()),
            "scope": form["scope"].replace(",", " "),
        }
    )


@routes.add("POST", "/graphql")
def answer_query(linear: FakeLinear, request: Request) -> Reply:
    caller = _authenticate(linear, request.headers["Authorization"])
    if not linear.budget.spend(1):
        return limits.limited(linear.budget)
    headers = limits.budget_headers(linear.budget)
    try:
        operation = Operation(request)
        limits.check_size(operation.fields)
    except QueryError as failure:
        return error_reply(failure, 400, headers)
    try:
        result = execute(operation.fields, linear.root(operation.kind, caller), {})
    except QueryError as failure:
        # Every root field is non-null, so one failure takes its siblings' data with it.
        result = {"data": None, "errors": [failure.entry]}
    return json_reply(result, 200, headers)


def _authenticate(linear: FakeLinear, authorization: str | None) -> str:
    if authorization == linear.api_key:
        return linear.user_id
    if authorization == f"Bearer {linear.api_key}":
        raise RefusalError(error_reply(invalid_input("An API key is sent without the Bearer prefix."), 400))
    token_is_live = linear.access_token and now() < linear.access_token_expires_at
    if token_is_live and authorization == f"Bearer {linear.access_token}":
        return linear.app_user_id
    refusal = error("Authentication required, not authenticated", "AUTHENTICATION_ERROR", "authentication error")
    raise RefusalError(error_reply(refusal, 401))
