from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from compass.refs import Ref
from forge.providers.errors import CommentGoneError
from forge.providers.github import AppKey, GitHub, GitHubApi, PersonalToken
from forge.providers.linear import ApiKey, Linear, LinearApi
from forge.providers.types import PostKey
from tests.contracts.vendors import graphql_violations, rest_violations
from tests.fakes.github.rest.comment_routes import add_comment


@pytest.mark.parametrize("as_app", [True, False])
def test_comment_calls_and_their_replies_fit_githubs_schema(github, as_app):
    issue = github.add_repo("acme/api").open_issue()
    credential = AppKey(str(github.app.id), github.app.private_key) if as_app else PersonalToken(github.token)
    comments = GitHub(GitHubApi(github.url, credential)).locate_comments(Ref("acme/api", issue.number))
    add_comment(issue, "By a deleted account: end", None)

    key = PostKey(uuid4(), "end")
    posted = comments.post(key, "First")
    comments.edit(posted.id, "The end")
    assert comments.find(key, datetime.now(UTC) - timedelta(minutes=1)) == [posted]
    for _ in range(2):
        comments.delete(posted.id)
    with pytest.raises(CommentGoneError):
        comments.edit(posted.id, "Too late")

    assert 204 in [exchange.reply.status for exchange in github.log]
    assert [problem for exchange in github.log for problem in rest_violations(exchange)] == []


def test_comment_calls_and_their_replies_fit_linears_schema(linear):
    linear.add_team("ENG").create_issue()
    comments = Linear(LinearApi(linear.graphql_url, ApiKey(linear.api_key))).locate_comments(Ref("ENG", 1))
    chosen = PostKey(uuid4(), "")
    assert comments.post(chosen, "First") == comments.post(chosen, "Again")
    comments.delete(str(chosen.id))
    with pytest.raises(CommentGoneError):
        comments.post(chosen, "Too late")

    assert len({request.operation for request in linear.log.requests()}) == 5
    assert [problem for exchange in linear.log for problem in graphql_violations("linear.graphql", exchange)] == []
