"""People's own tokens."""

import pytest

from forge.models import AuditEntry, ForgeIdentity
from tests.factories import UserFactory
from tests.fakes import faults
from tests.fakes.github import FakeGitHub
from tests.forge.factories import connect

PATH = "me/forge-identities/github"


def test_a_token_is_checked_however_it_was_pasted_and_never_shown(repo, user, api, visitor):
    client, token = api(user), repo.fake.add_token("ann")
    for pasted in (token, f"  {token}\r\n", f"{token[:9]}\n {token[9:]}", f'\ufeff"{token}"\u200b\u00a0'):
        assert client.put("me/forge-identities/GitHub", {"token": pasted})["login"] == "ann"
    (listed,) = client.get("me/forge-identities")["results"]
    assert listed.items() >= {"service": "github", "login": "ann", "usable": True}.items()
    page = visitor(user).get("/settings/forge-accounts").text
    assert "ann, checked" in page
    assert token not in str([listed, page, list(ForgeIdentity.objects.values()), list(AuditEntry.objects.values())])

    other = api(UserFactory(tenant=user.tenant, admin=True))
    assert (other.get("me/forge-identities")["results"], other.refused("DELETE", PATH)["code"]) == ([], "not_found")
    client.delete(PATH)
    assert not ForgeIdentity.objects.exists()


@pytest.mark.parametrize(
    ("service", "token", "words"),
    [
        (
            "github",
            "ghp_wrong",
            "That token was not saved. GitHub refused the credentials (HTTP 401): Bad credentials.",
        ),
        ("github", " \n", "token cannot be empty."),
        ("github", "ghp_…", "token holds a character that no token has."),
        ("gitea", "abc", "There is no Gitea connection. An admin has to add one first."),
        ("linear", "abc", "There is no such code host. They are: github, gitea."),
    ],
)
def test_a_bad_token_is_refused_with_its_cause_and_the_old_one_stays(reviewer, service, token, words):
    assert reviewer.refused("PUT", f"me/forge-identities/{service}", {"token": token})["detail"] == words
    assert [each["login"] for each in reviewer.get("me/forge-identities")["results"]] == ["ann"]


def test_a_token_is_not_saved_unchecked(repo, user, api):
    with repo.fake.inject(faults.status(503)):
        assert api(user).refused("PUT", PATH, {"token": repo.fake.token})["code"] == "unavailable"
    assert not ForgeIdentity.objects.exists()


def test_a_token_never_goes_to_a_changed_address(tenant, reviewer, repo):
    pr = repo.open_pull_request()
    with FakeGitHub() as elsewhere:
        connect(tenant, "github", api_url=elsewhere.url)
        refusal = reviewer.refused("POST", "pull-requests/merge", {"ref": pr.ref, "head_sha": pr.head_sha})
        assert (refusal["code"], len(elsewhere.log), pr.state) == ("failed_precondition", 0, "open")
    assert "address has changed" in refusal["detail"]
    assert reviewer.get("me/forge-identities")["results"][0]["usable"] is False
