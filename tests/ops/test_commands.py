import json
import os

import pytest

from tests.support import migrated
from tests.support.clients import Api
from tests.support.server import Server

NO_DATABASE = "postgresql://u:hunter2@/db?host=/nowhere"

pytestmark = pytest.mark.slow


@pytest.fixture
def compass(application):
    return Server(os.environ["COMPASS_HOME"]).run


def test_the_account_commands_print_working_credentials(compass, tenant):
    here = ("--tenant", tenant.slug.upper())
    made = json.loads(compass("create_user", "@Ada", "--admin", "--json", *here).stdout)
    assert list(made) == ["handle", "token", "sign_in_url"]
    assert Api(made["token"]).get("me")["admin"]
    assert Api(compass("create-agent", "mira", "--owner", "ada", *here).stdout.split()[-1]).get("me")["owner"] == "ada"
    assert Api(compass("create_enrolment_key", "ada", *here).stdout.strip()).get("me")["kind"] == "enrolment_key"
    assert "/sign-in/cmp_" in compass("sign_in_link", "ada", *here).stdout


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        ("create_usr x", {}, "nearest is 'create_user'"),
        ("create_agent x", {}, "--owner"),
        ("create_agent x --owner nobody", {}, 'no account "nobody"'),
        ("create_user x --tenant nowhere", {}, 'no tenant "nowhere"'),
        ("create_tenant default", {}, "exists already"),
        ("serve", {"COMPASS_STALE_AFTER_SECONDS": "soon"}, "COMPASS_STALE_AFTER_SECONDS should be a valid integer"),
        ("sign_in_link x", {"COMPASS_DATABASE_URL": NO_DATABASE}, "Cannot connect"),
        ("serve --only worker", {"COMPASS_DATABASE_URL": NO_DATABASE}, "Cannot connect"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_cause(compass, arguments, variables, cause):
    result = compass(*arguments.split(), **variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


def test_a_command_starts_the_servers_for_its_own_duration(installation):
    server = installation()
    migrated.copy_into(server.home)
    assert server.run("create_tenant", "acme").returncode == 0
    assert not (server.home / "postgres" / "postmaster.pid").exists()


def test_the_openapi_schema_is_valid_and_has_no_warning(compass):
    result = compass("spectacular", "--validate", "--fail-on-warn", "--format", "openapi-json")
    assert result.returncode == 0, result.stderr
    assert "patch" in json.loads(result.stdout)["paths"]["/api/v1/boards/{handle}"]
