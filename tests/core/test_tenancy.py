import pytest
from django.apps import apps
from django.db import IntegrityError, ProgrammingError, transaction

from compass.accounts.models import Account, Token, Visibility
from compass.core.models import TenantModel
from compass.core.tenancy import tenant_scope
from compass.ops.queries import role_bypasses_policies
from tests.factories import UserFactory, write_board
from tests.support.threads import elsewhere

WITHOUT_TENANT_DATA = {
    *("core_tenant", "django_migrations", "django_content_type", "django_session"),
    *("axes_accessattempt", "axes_accessattemptexpiration", "axes_accessfailurelog", "axes_accesslog"),
    *("auth_group", "auth_group_permissions", "auth_permission"),
}


def test_every_table_has_a_forced_policy_or_holds_no_tenants_data(database):
    unguarded = database.execute(
        """SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND CASE relkind
           WHEN 'r' THEN NOT (relrowsecurity AND relforcerowsecurity AND oid IN (SELECT polrelid FROM pg_policy))
           WHEN 'v' THEN NOT coalesce('security_invoker=true' = ANY(reloptions), false)
           WHEN 'm' THEN true END"""
    )
    assert {name for (name,) in unguarded} == WITHOUT_TENANT_DATA


def test_the_tests_connect_as_an_ordinary_role(tenant):
    assert not role_bypasses_policies()


def test_a_query_with_no_tenant_returns_no_row(agent):
    write_board(agent, tasks=[{"key": "a", "title": "A", "refs": ["ENG-1"]}])
    models = [Visibility, *(model for model in apps.get_models() if issubclass(model, TenantModel))]
    assert sum(model.objects.exists() for model in models) >= 8
    assert elsewhere(lambda: [model for model in models if model.objects.exists()]) == []


def test_the_setting_does_not_outlive_a_scope_inside_a_transaction(user):
    def look():
        with transaction.atomic():
            with tenant_scope(user.tenant_id):
                inside = Account.objects.count()
            return inside, Account.objects.count()

    assert elsewhere(look) == (1, 0)


def test_a_transaction_cannot_switch_tenant(tenant, new_tenant):
    other = new_tenant()
    with tenant_scope(tenant.pk), pytest.raises(RuntimeError, match="switch"), tenant_scope(other.pk):
        pass


def test_a_row_cannot_be_written_for_or_point_at_another_tenant(tenant, new_tenant):
    stranger = UserFactory(tenant=new_tenant())
    with pytest.raises(ProgrammingError, match="row-level security"), tenant_scope(tenant.pk):
        Token.objects.create(tenant_id=stranger.tenant_id, account=stranger, digest="a")
    with pytest.raises(IntegrityError, match="same_tenant"), tenant_scope(tenant.pk):
        Token.objects.create(account=stranger, digest="b")
