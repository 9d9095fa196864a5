from datetime import UTC, datetime, timedelta

from forge.providers.linear import ApiKey, Linear, LinearApi
from tests.contracts.vendors import graphql_violations


def test_every_call_of_the_client_and_its_reply_fit_linears_schema(linear):
    team = linear.add_team("ENG")
    issues = [team.create_issue(state=state.name) for state in team.states]
    issues[0].trash()
    issues[1].move_to_team(linear.add_team("OPS"))
    client, yesterday = Linear(LinearApi(linear.graphql_url, ApiKey(linear.api_key))), datetime.now(UTC) - timedelta(1)

    client.workspace()
    assert len(list(client.team_issues(team.id, finished_since=yesterday))) == len(issues) - 1
    assert len(list(client.changed_issues(yesterday))) == len(issues)
    assert len(list(client.issues_by_id([issues[0].id]))) == 1

    assert [graphql_violations("linear.graphql", exchange) for exchange in linear.log] == [[]] * 4


def test_the_calls_about_the_credentials_fit_too(linear):
    linear.add_team("ENG")
    client = Linear(LinearApi(linear.graphql_url, ApiKey(linear.api_key)))
    assert (client.standing().workspace, [each.name for each in client.list_repositories()]) == ("acme", ["ENG"])
    assert [graphql_violations("linear.graphql", exchange) for exchange in linear.log] == [[], []]
