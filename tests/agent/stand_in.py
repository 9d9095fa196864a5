"""Stands in for the server where a test must see exactly what the command sends, or make the server misbehave."""

from tests.agent.loopback import Loopback, Response

KEY = "enrolment-key-secret"
TOKEN = "agent-token-secret"
USER_TOKEN = "user-token-secret"


def error(status, code, detail):
    return Response({"code": code, "detail": detail, "field": None}, status)


def hook_answer(reply=None, notices=(), idle=False):
    return Response({"reply": reply or {}, "notices": list(notices), "idle": idle})


class StandIn(Loopback):
    def __init__(self):
        super().__init__()
        self.routes = {"me": self._me, "enrol": self._enrol, "hooks": hook_answer(), "notices/confirm": Response({})}

    def answer(self, request):
        route = request.path.removeprefix("/api/v1").lstrip("/")
        found = self.routes.get(route) or self.routes.get(route.split("/")[0]) or error(404, "not_found", "No route.")
        return found(request) if callable(found) else found

    def sent(self, route):
        return [request for request in self.requests if request.path.removeprefix("/api/v1").startswith(f"/{route}")]

    def hang(self, request):
        self.closing.wait()
        return Response({})

    def _me(self, request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        accounts = {KEY: ("ada", "enrolment_key"), TOKEN: ("mira", "agent"), USER_TOKEN: ("ada", "user")}
        if token.startswith("token-of-"):
            accounts[token] = token.removeprefix("token-of-"), "agent"
        if token not in accounts:
            return error(401, "unauthenticated", "That token is unknown or revoked.")
        handle, kind = accounts[token]
        return Response({"handle": handle, "kind": kind, "display_name": handle, "tenant": "default", "owner": "ada"})

    def _enrol(self, request):
        handle = f"{request.body['name']}-{len(self.sent('enrol'))}"
        return Response({"handle": handle, "token": f"token-of-{handle}"}, 201)
