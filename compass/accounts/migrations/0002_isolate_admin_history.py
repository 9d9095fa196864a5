from django.db import migrations

# The table is Django's and has no tenant column. An entry is visible where its author is.
POLICY = """
    ALTER TABLE django_admin_log ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY tenant ON django_admin_log USING (EXISTS (SELECT FROM accounts_account WHERE id = user_id));
"""
NO_POLICY = """
    DROP POLICY tenant ON django_admin_log;
    ALTER TABLE django_admin_log DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY;
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("admin", "0003_logentry_add_action_flag_choices")]

    operations = [migrations.RunSQL(POLICY, NO_POLICY)]
