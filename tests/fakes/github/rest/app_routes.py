"""Routes about the caller: the App, its installations and tokens, and the user."""

from tests.fakes.clock import iso_seconds, now
from tests.fakes.github.accounts import Installation, allows
from tests.fakes.github.errors import not_found, refusal
from tests.fakes.github.repository import Repository
from tests.fakes.github.rest import shapes
from tests.fakes.github.rest.dispatch import Call, route, routes
from tests.fakes.wire import Reply, json_reply


@route("GET", "/user")
def get_user(call: Call) -> Reply:
    if call.token.installation:
        raise refusal(403, call.token.denial)
    return json_reply(shapes.profile(call, call.token.account))


@route("GET", "/app", as_app=True)
def get_app(call: Call) -> Reply:
    return json_reply(shapes.app(call))


@routes.add("POST", "/app-manifests/{code}/conversions")
def convert_manifest(call: Call, code: str) -> Reply:
    """It takes no credentials, and answers once."""
    app = call.github.app
    if (expires_at := app.manifest_codes.pop(code, None)) is None or expires_at <= now():
        raise not_found()
    secrets = {"pem": app.private_key, "client_secret": app.client_secret, "webhook_secret": app.webhook_secret}
    return json_reply(shapes.app(call) | secrets, 201)


@route("GET", "/app/installation-requests", as_app=True)
def list_installation_requests(call: Call) -> Reply:
    return json_reply(
        [
            {
                "id": number,
                "account": shapes.account(call, call.github.account(owner, "Organization")),
                "requester": shapes.account(call, requester),
                "created_at": shapes.LONG_AGO,
            }
            for number, (owner, requester) in enumerate(call.github.installation_requests.items(), 1)
        ]
    )


@route("GET", "/repo/installation", as_app=True)
def get_repository_installation(call: Call) -> Reply:
    return json_reply(shapes.installation(call, call.github.installation_on(call.repo)))


@route("POST", "/app/installations/{id}/access_tokens", as_app=True)
def mint_token(call: Call, id: str) -> Reply:
    installation = next((each for each in call.github.installations.values() if str(each.id) == id), None)
    if installation is None:
        raise not_found()
    if installation.suspended_at:
        raise refusal(403, "This installation has been suspended")
    wanted = call.request.json or {}
    permissions = wanted.get("permissions") or dict(installation.permissions)
    if not all(allows(installation.permissions, name, level) for name, level in permissions.items()):
        raise refusal(422, "The permissions requested are not granted to this installation.")
    repos = _chosen_repositories(installation, wanted)
    token = installation.mint(permissions | {"metadata": "read"}, repos or None)
    body = {
        "token": token.value,
        "expires_at": iso_seconds(token.expires_at),
        "permissions": token.permissions,
        "repository_selection": "selected" if repos or installation.selected is not None else "all",
    }
    if repos:
        body["repositories"] = [shapes.repository(call, repo) for repo in repos]
    return json_reply(body, 201)


def _chosen_repositories(installation: Installation, wanted: dict) -> list[Repository]:
    covered = [repo for repo in installation.fake.repos if installation.covers(repo)]
    known = {key: repo for repo in covered for key in (repo.id, repo.name.lower())}
    keys = [*map(str.lower, wanted.get("repositories", ())), *wanted.get("repository_ids", ())]
    if not all(key in known for key in keys):
        raise refusal(422, "At least one repository does not exist or is not accessible to the parent installation.")
    return [known[key] for key in keys]
