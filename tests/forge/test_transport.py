import traceback
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from forge.providers.errors import ForgeError, PermanentError, RateLimitedError, RetryableError, UncertainError
from forge.providers.github import GitHub, GitHubApi, PersonalToken, web_url
from tests.fakes import faults
from tests.fakes.github import FakeGitHub, primary_rate_limit, secondary_rate_limit
from tests.fakes.wire import json_reply

BREAKDOWNS = {
    "drop": faults.drop(),
    "502": faults.status(502),
    "hang": faults.hang(),
    "drip": lambda call: faults.Reply(200, b" " * 1000, seconds_per_byte=0.02),
}
NONSENSE = {"html": faults.html(), "list": faults.wrong_shape(), "half": faults.truncated_json()}


@pytest.fixture
def api(github):
    github.add_repo("acme/api")
    return GitHubApi(github.url, PersonalToken(github.token))


@pytest.mark.parametrize("fault", BREAKDOWNS | NONSENSE)
def test_a_read_that_goes_wrong_is_retryable(github, api, fault):
    api.transport.deadline = 0.2
    github.inject((BREAKDOWNS | NONSENSE)[fault])
    with pytest.raises(RetryableError):
        GitHub(api).locate("acme/api")
    api.transport.deadline = 30
    assert GitHub(api).locate("acme/api")[0] == "acme/api"


@pytest.mark.parametrize("fault", ["drop", "502", "drip"])
def test_a_write_without_a_clear_answer_is_uncertain_and_is_not_sent_again(github, api, fault):
    api.transport.deadline = 0.5
    github.inject(BREAKDOWNS[fault])
    with pytest.raises(UncertainError):
        api.rest("POST", "acme/api", "/issues", json={"title": "Once"})
    assert len(github.log) == 1


def test_a_write_that_never_left_is_retryable(github, api):
    github.stop()
    with pytest.raises(RetryableError, match=r"GitHub cannot be reached at 127\.0\.0\.1"):
        api.rest("POST", "acme/api", "/issues", json={"title": "Never"})


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (primary_rate_limit(600), 600),
        (secondary_rate_limit(120), 120),
        (secondary_rate_limit(120, status=429), 120),
        (secondary_rate_limit(None), 60),
        (secondary_rate_limit(None, status=200), 60),
    ],
)
@pytest.mark.parametrize("protocol", ["rest", "graphql"])
def test_a_rate_limit_silences_the_client_until_it_lifts(github, api, protocol, fault, seconds):
    def call():
        return api.rest("GET", "acme/api", "") if protocol == "rest" else GitHub(api).locate("acme/api")

    github.inject(fault)
    with time_machine.travel(datetime(2026, 1, 1, tzinfo=UTC), tick=False) as clock:
        for _ in range(2):
            with pytest.raises(RateLimitedError) as raised:
                call()
        assert raised.value.retry_at == datetime.now(UTC) + timedelta(seconds=seconds)
        assert len(github.log) == 1
        clock.shift(seconds)
        assert call()


def test_a_secondary_limit_that_names_no_time_is_left_alone_for_ever_longer(github, api):
    github.inject(secondary_rate_limit(None), times=3)
    with time_machine.travel(datetime(2026, 1, 1, tzinfo=UTC), tick=False) as clock:
        for seconds in (60, 120, 240):
            with pytest.raises(RateLimitedError) as raised:
                api.rest("GET", "acme/api", "")
            assert raised.value.retry_at == datetime.now(UTC) + timedelta(seconds=seconds)
            clock.shift(seconds)
        assert api.rest("GET", "acme/api", "")


@pytest.mark.slow
def test_a_short_rate_limit_is_waited_out(github, api):
    github.inject(secondary_rate_limit(1))
    assert api.rest("GET", "acme/api", "").status == 200


def test_paging_follows_the_next_link_past_the_deepest_page_number(github, api):
    github.deepest_page = 1
    for _ in range(205):
        github.repos[0].open_issue()
    assert sum(len(page.json) for page in api.rest_pages("acme/api", "/issues")) == 205


def test_credentials_follow_neither_a_redirect_nor_a_link_to_another_origin(github, api):
    with FakeGitHub() as elsewhere:
        github.inject(faults.redirect(f"{elsewhere.url}/user"))
        github.inject(faults.reply(json_reply([], headers={"Link": f'<{elsewhere.url}/user>; rel="next"'})))
        for _ in range(2):
            with pytest.raises(PermanentError, match="another host"):
                list(api.rest_pages("acme/api", "/issues"))
        assert len(elsewhere.log) == 0


def test_a_redirect_loop_ends(github, api):
    github.inject(faults.redirect("/repos/acme/api"), times=None)
    with pytest.raises(RetryableError, match="kept redirecting"):
        api.rest("GET", "acme/api", "")


def test_a_netrc_entry_does_not_replace_the_token(github, api, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert api.rest("GET", "acme/api", "").status == 200


def test_a_token_that_the_server_echoes_stays_out_of_the_error(github, api):
    github.inject(lambda call: json_reply({"message": f"No {call.request.headers['Authorization']}"}, 401))
    with pytest.raises(PermanentError, match=r"refused the credentials \(HTTP 401\): No Bearer \[secret\]"):
        api.rest("GET", "acme/api", "")


@pytest.mark.parametrize("flaw", ["\nmore", "’"])
def test_a_token_that_fits_no_header_stays_out_of_the_traceback(github, flaw):
    with pytest.raises(ForgeError, match="holds a character") as raised:
        GitHubApi(github.url, PersonalToken(github.token + flaw)).rest("GET", "acme/api", "")
    assert github.token not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("api_url", "expected"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com/", "https://acme.ghe.com"),
        ("https://api.git.example:8443/api/v3", "https://api.git.example:8443"),
    ],
)
def test_the_web_address_follows_from_the_api_address(api_url, expected):
    assert web_url(api_url) == expected
