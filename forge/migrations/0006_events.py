import django.contrib.postgres.fields
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from compass.core.tenancy import tenant_scope


def count_failures_as_told(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A check that had failed before the upgrade is no news after it."""
    rows = apps.get_model("forge", "PullRequest").objects
    for tenant_id in apps.get_model("core", "Tenant").objects.values_list("pk", flat=True):
        with tenant_scope(tenant_id):
            rows.filter(tenant=tenant_id, checks_state="failure").update(failed_head=models.F("head_sha"))


class Migration(migrations.Migration):
    dependencies = [
        ("forge", "0005_gitea"),
    ]

    operations = [
        migrations.AddField(
            model_name="issue",
            name="cancelled",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="issue",
            name="changing_by",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="changing_by",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="failed_head",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="followed_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="heard",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), null=True, size=None),
        ),
        migrations.RunPython(count_failures_as_told, migrations.RunPython.noop),
    ]
