import pytest
from django.db import connection

from forge import grants, queries
from forge.models import Issue, Level, Service
from tests.factories import AgentFactory, UserFactory
from tests.forge.factories import grant, issue

REFS = ("acme/api#1", "acme/api-two#1", "acmeco/api#1", "601/app#1", "ENG-1", "601-1")


@pytest.fixture(autouse=True)
def rows(tenant):
    for ref in REFS:
        issue(tenant, ref)


def may(account, level, repo):
    return grants.GrantScope.of(account).allows(Service.of(repo), repo, level)


def readable_by(account):
    """Through all three entry points to the rule."""
    in_python = {row.ref for row in Issue.objects.all() if may(account, Level.READ, row.repo)}
    in_orm = {row.ref for row in grants.readable(account, Issue.objects.all())}
    with connection.cursor() as cursor:
        condition = queries.may_read("a", "i").as_string()
        cursor.execute(
            f"SELECT ref FROM forge_issue i, accounts_account a WHERE a.id = %s AND {condition}", [account.pk]
        )
        in_sql = {ref for (ref,) in cursor}
    assert in_python == in_orm == in_sql
    return in_python


@pytest.mark.parametrize(
    ("scope", "refs"),
    [
        (" Acme/API ", {"acme/api#1"}),
        ("https://github.com/acme/api.git", {"acme/api#1"}),
        ("acme/*", {"acme/api#1", "acme/api-two#1"}),
        ("601/*", {"601/app#1"}),
        ("eng", {"ENG-1"}),
    ],
)
def test_a_grant_covers_its_scope_and_nothing_that_only_resembles_it(agent, scope, refs):
    grant(agent, scope)
    assert readable_by(agent) == refs


def test_an_agent_holds_its_owners_grants_but_not_the_other_way_round(tenant, user, agent):
    grant(user, "ENG")
    grant(agent, "acme/api")
    assert readable_by(agent) == {"ENG-1", "acme/api#1"}
    assert readable_by(user) == readable_by(AgentFactory(owner=user)) == {"ENG-1"}
    assert readable_by(UserFactory(tenant=tenant)) == set()


def test_an_admin_reads_everything_but_lends_that_to_no_agent_and_writes_nothing(tenant_admin):
    assert readable_by(tenant_admin) == set(REFS)
    assert readable_by(AgentFactory(owner=tenant_admin)) == set()
    assert not may(tenant_admin, Level.WRITE, "acme/api")


def test_write_includes_read(agent):
    grant(agent, "acme/*", "read")
    grant(agent, "ENG", "write")
    assert "ENG-1" in readable_by(agent)
    assert [may(agent, Level.WRITE, repo) for repo in ("acme/api", "ENG")] == [False, True]


def test_one_setting_turns_enforcement_off(agent, settings):
    settings.FORGE_DISABLE_SCOPE_ENFORCEMENT = True
    assert readable_by(agent) == set(REFS)
