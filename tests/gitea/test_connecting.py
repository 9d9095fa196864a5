from compass.core.encryption import decrypt
from forge.models import Connection
from tests.gitea.site import Repository


def test_an_admin_connects_by_either_address_and_sees_the_accounts_repositories(api, tenant_admin, allow, gitea):
    allow(gitea)
    admin, repo = api(tenant_admin), Repository(gitea.site)
    for address in (f"{gitea.url}/api/v1/", f"{gitea.url}/"):
        saved = admin.put("connections/gitea", {"token": f" {gitea.site.token}\n", "api_url": address})
        assert saved["api_url"] == gitea.url
    assert admin.get("connections/gitea")["account"] == "compass"
    listed = admin.get("connections/gitea/repos", query=repo.full_name)["results"]
    assert [each["repo"] for each in listed] == [repo.full_name]
    assert admin.post("subscriptions", {"service": "gitea", "repo": repo.full_name})["warning"] == ""


def test_a_token_that_will_not_do_names_the_cause_and_keeps_the_old_one(api, tenant_admin, gitea, gitea_repo):
    def refusal(token, address=gitea.url):
        refused = api(tenant_admin).refused("PUT", "connections/gitea", {"token": token, "api_url": address})
        assert refused["code"] == "failed_precondition"
        return refused["detail"]

    site, reading = gitea.site, ["read:user", "read:repository", "read:issue"]
    assert "It is mistyped" in refusal("0" * 40)
    assert "lacks read:repository and read:issue. Generate one with" in refusal(site.new_token(["read:user"]))
    assert "lacks read:user. Generate" in refusal(site.new_token(reading[1:]))
    assert f"cannot read {gitea_repo.full_name}" in refusal(site.new_token(reading, "visitor"))
    assert "It is the address of the site's front page" in refusal(site.token, f"{gitea.url}/{gitea_repo.full_name}")
    assert decrypt(Connection.objects.get().secret) == site.token
