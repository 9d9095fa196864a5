from datetime import UTC, datetime, timedelta

import pytest

from forge.providers.errors import PermanentError, RateLimitedError
from forge.providers.linear import ApiKey, Linear, LinearApi, OAuthClient
from tests.fakes.linear import rate_limit


class SharedToken:
    token = ""

    def load(self):
        return self.token

    def save(self, token):
        self.token = token


def connect(linear, credential=None):
    return Linear(LinearApi(linear.graphql_url, credential or ApiKey(linear.api_key)))


def test_every_page_of_issues_is_read(linear):
    team = linear.add_team("2ENG")
    for _ in range(205):
        team.create_issue()
    found = connect(linear).team_issues(team.id, finished_since=datetime.now(UTC))
    assert {str(issue.ref) for issue in found} == {issue.identifier for issue in linear.issues}


def test_issues_finished_long_ago_are_left_out(linear):
    team = linear.add_team("ENG")
    team.create_issue(), team.create_issue(state="Done"), team.create_issue().archive()
    found = connect(linear).team_issues(team.id, finished_since=datetime.now(UTC) + timedelta(days=1))
    assert [str(issue.ref) for issue in found] == ["ENG-1"]


@pytest.mark.parametrize("status", [200, 400, 429])
def test_a_rate_limit_is_recognised_under_any_status(linear, status):
    linear.inject(rate_limit(600, status=status))
    with pytest.raises(RateLimitedError) as raised:
        connect(linear).workspace()
    assert raised.value.retry_at > datetime.now(UTC) + timedelta(minutes=5)


def test_two_processes_share_one_access_token_and_replace_it_once(linear):
    credential = OAuthClient(linear.client_id, linear.client_secret, SharedToken())
    clients = [connect(linear, credential), connect(linear, credential)]
    for mints in (1, 2):
        for client in clients * 2:
            client.workspace()
        assert linear.log.count("/oauth/token") == mints
        linear.revoke_token()


def test_wrong_credentials_are_named(linear):
    with pytest.raises(PermanentError, match="Linear refused the credentials"):
        connect(linear, ApiKey("lin_api_wrong")).workspace()
    with pytest.raises(PermanentError, match="The client is invalid"):
        connect(linear, OAuthClient(linear.client_id, "wrong", SharedToken())).workspace()
